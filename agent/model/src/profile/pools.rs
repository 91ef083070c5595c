//! Buffer pools, which take memory in large chunks and lend it out in pieces.

pub struct Pool {
    pub name: &'static str,
    /// What its classes' names contain. Not a prefix, since libraries get copied under longer names.
    package: &'static str,
    /// The ends of the names of the methods that take a new chunk.
    growers: &'static [&'static str],
    /// What the names of its buffers' classes begin with, after the package.
    buffers: &'static [&'static str],
}

pub const POOLS: [Pool; 1] = [Pool {
    name: "Netty's buffer pool",
    package: "io.netty.buffer.",
    growers: &["Arena.newChunk", "Magazine.newChunkAllocation", "ChunkController.newChunkAllocation"],
    buffers: &["Pooled", "AdaptivePoolingAllocator$AdaptiveByteBuf"],
}];

impl Pool {
    pub fn grown_by(function: &str) -> Option<&'static Self> {
        POOLS
            .iter()
            .find(|pool| pool.growers.iter().any(|end| function.ends_with(end)) && function.contains(pool.package))
    }

    pub fn lends(&self, class: &str) -> bool {
        let name = class.split_once(self.package).map_or("", |(_, name)| name);
        name.ends_with("ByteBuf") && self.buffers.iter().any(|start| name.starts_with(start))
    }
}
