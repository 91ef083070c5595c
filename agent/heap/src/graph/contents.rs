//! What is inside a few objects. The graph holds none of it, so it is read from the dump again.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::classes::Shape;
use super::objects::Graph;
use crate::error::Result;
use crate::hprof::{Node, Record, Stop, Type};
use crate::parallel;

const MAX_CHARACTERS: usize = 100;
const CHAR: Type = Type::Primitive(1);
const BYTE: Type = Type::Primitive(4);

/// The start of the text in each of `nodes` that is a string, or an array of bytes or characters.
pub fn texts(graph: &Graph, nodes: impl IntoIterator<Item = Node>) -> Result<HashMap<Node, String>> {
    let array_of =
        |node| if *graph.class(node).name == *"java.lang.String" { graph.field(node, "value") } else { node };
    let is_text = |&(_, array): &(Node, Node)| matches!(graph.class(array).shape, Shape::PrimitiveArray(CHAR | BYTE));
    let wanted: Vec<(Node, Node)> = nodes.into_iter().map(|node| (node, array_of(node))).filter(is_text).collect();
    let records = read(graph, wanted.iter().flat_map(|&(node, array)| [node, array]))?;
    let coder = coder_offset(graph);
    let text = |&(node, array): &(Node, Node)| {
        let bytes = records.get(&array)?;
        let pairs = bytes.as_chunks().0.iter().copied();
        let is_utf16 = node != array && coder.and_then(|offset| records.get(&node)?.get(offset)) == Some(&1);
        let units: Vec<u16> = match graph.class(array).shape {
            Shape::PrimitiveArray(CHAR) => pairs.map(u16::from_be_bytes).collect(),
            _ if is_utf16 => pairs.map(u16::from_le_bytes).collect(),
            _ => bytes.iter().map(|&byte| byte.into()).collect(),
        };
        Some((node, String::from_utf16_lossy(&units[..units.len().min(MAX_CHARACTERS)])))
    };
    Ok(wanted.iter().filter_map(text).collect())
}

/// Where a string's record says how its bytes are to be read. Before JDK 9 there is no such field.
fn coder_offset(graph: &Graph) -> Option<usize> {
    let index = &graph.index;
    let string = graph.classes.iter().find(|class| *class.name == *"java.lang.String")?;
    let fields = &index.classes[*index.class_places.get(&index.ids.id(string.mirror))?].fields;
    let place = fields.iter().position(|field| index.symbols.string(field.0).as_deref() == Some("coder"))?;
    Some(fields[..place].iter().map(|field| field.1.bytes(index.id_bytes)).sum())
}

/// The first bytes of each object's fields or primitive elements.
fn read(graph: &Graph, nodes: impl Iterator<Item = Node>) -> Result<HashMap<Node, Vec<u8>>> {
    let index = &graph.index;
    let wanted: BTreeMap<u64, Node> = nodes.map(|node| (index.ids.id(node), node)).collect();
    let chunks = index.chunks.iter().filter(|chunk| wanted.range(chunk.ids.clone()).next().is_some());
    let found = parallel::map(chunks, |chunk| {
        let (mut cursor, mut found) = (index.cursor(chunk), Vec::new());
        while cursor.left() > 0 {
            let (id, bytes) = match Record::read(&mut cursor)? {
                Record::Instance { id, bytes, .. } => (id, bytes.into()),
                Record::PrimitiveArray { id, bytes, .. } => (id, bytes),
                Record::ObjectArray { length, .. } => (0, u64::from(length) * index.id_bytes as u64),
                _ => continue,
            };
            let end = cursor.position + bytes;
            if let Some(&node) = wanted.get(&id) {
                found.push((node, cursor.take(bytes.min(2 * MAX_CHARACTERS as u64) as usize)?.to_vec()));
            }
            cursor.position = end;
        }
        Ok::<_, Stop>(found)
    });
    Ok(found.into_iter().collect::<std::result::Result<Vec<_>, _>>()?.into_iter().flatten().collect())
}
