//! In a path or a fixed label, `%p` is the pid, `%h` the host's name and `%%` a percent sign. A path also has `%t`.

/// In a container it is the container's, and under Kubernetes the pod's.
pub fn host_name() -> String {
    gethostname::gethostname().to_string_lossy().replace('/', "_")
}

pub fn fill(pattern: &str, pid: &str, time: &str, host: &str) -> String {
    let fill_part = |part: &str| part.replace("%p", pid).replace("%t", time).replace("%h", host);
    pattern.split("%%").map(fill_part).collect::<Vec<_>>().join("%")
}
