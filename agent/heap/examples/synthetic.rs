//! Writes a dump of any size to stdout, for measuring how the analysis scales. Usage: `synthetic SHAPE OBJECTS`.
//!
//! The shapes are `tree`, `list`, `doubly-linked`, and `orders`: records with a text and a customer picked at random.

#[path = "../tests/dumps/writer.rs"]
mod writer;

use writer::Writer;

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let (shape, count) = (arguments[1].as_str(), arguments[2].parse::<u64>().expect("a count of objects"));
    let mut dump = Writer::new(std::fs::File::create("/dev/stdout").expect("stdout is open"));
    let node = dump.class("Node", dump.object, &["left", "right"]);
    if shape == "orders" {
        let customers: Vec<u64> = (0..count / 11).map(|_| dump.instance(node, &[0, 0])).collect();
        let order = |number: u64| {
            let customer = customers[(number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize % customers.len()];
            let text = dump.bytes(&[b'x'; 24]);
            dump.instance(node, &[text, customer])
        };
        let orders: Vec<u64> = (0..count / 11 * 5).map(order).collect();
        let statics = [("customers", dump.array(&customers)), ("orders", dump.array(&orders))];
        dump.statics("Main", &statics);
    } else {
        let first = dump.reserve(count * node.instance_bytes());
        let id = |number: u64| if number < count { first + number * node.instance_bytes() } else { 0 };
        for number in 0..count {
            let targets = match shape {
                "tree" => [2 * number + 1, 2 * number + 2],
                "list" => [number + 1, count],
                "doubly-linked" => [number + 1, number.wrapping_sub(1)],
                _ => panic!("there is no shape {shape}"),
            };
            dump.instance_at(id(number), node, &targets.map(id));
        }
        dump.statics("Main", &[("first", first)]);
    }
    dump.finish();
}
