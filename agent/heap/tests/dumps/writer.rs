//! Writes dumps as a 64-bit HotSpot with compressed references would.
#![allow(dead_code, reason = "the example uses a part of it")]

use std::collections::HashMap;
use std::io::Write;

const SEGMENT_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct Class {
    pub id: u64,
    /// With inherited ones.
    pub fields: usize,
}

impl Class {
    pub fn instance_bytes(self) -> u64 {
        (12 + 4 * self.fields as u64).next_multiple_of(8)
    }
}

pub struct Writer<W: Write> {
    out: W,
    segment: Vec<u8>,
    names: HashMap<String, u64>,
    next_id: u64,
    pub object: Class,
    pub object_array: Class,
}

impl<W: Write> Writer<W> {
    pub fn new(mut out: W) -> Self {
        out.write_all(b"JAVA PROFILE 1.0.2\0\0\0\0\x08\0\0\0\0\0\0\0\0").unwrap();
        let none = Class { id: 0, fields: 0 };
        let mut writer = Self {
            out,
            segment: Vec::new(),
            names: HashMap::new(),
            next_id: 1 << 32,
            object: none,
            object_array: none,
        };
        writer.object = writer.class("java/lang/Object", none, &[]);
        writer.object_array = writer.class("[Ljava/lang/Object;", writer.object, &[]);
        writer
    }

    /// The id of an object that is yet to be written.
    pub fn reserve(&mut self, bytes: u64) -> u64 {
        self.next_id += bytes.next_multiple_of(8);
        self.next_id - bytes.next_multiple_of(8)
    }

    /// A class of the bootstrap loader, whose fields are all references.
    pub fn class(&mut self, name: &str, superclass: Class, fields: &[&str]) -> Class {
        self.define(name, superclass, 0, fields, &[])
    }

    pub fn statics(&mut self, class: &str, statics: &[(&str, u64)]) {
        self.define(class, self.object, 0, &[], statics);
    }

    pub fn define(
        &mut self,
        name: &str,
        superclass: Class,
        loader: u64,
        fields: &[&str],
        statics: &[(&str, u64)],
    ) -> Class {
        let (id, name) = (self.reserve(96), self.name(name));
        self.record(2, &[&[0; 4][..], &id.to_be_bytes(), &[0; 4], &name.to_be_bytes()].concat());
        let mut body = [&superclass.id.to_be_bytes()[..], &loader.to_be_bytes(), &[0; 38]].concat();
        body.extend((statics.len() as u16).to_be_bytes());
        for &(name, value) in statics {
            body.extend([&self.name(name).to_be_bytes()[..], &[2], &value.to_be_bytes()].concat());
        }
        body.extend((fields.len() as u16).to_be_bytes());
        for name in fields {
            body.extend([&self.name(name).to_be_bytes()[..], &[2]].concat());
        }
        self.object(0x20, id, &[&body], &[]);
        Class { id, fields: superclass.fields + fields.len() }
    }

    pub fn instance(&mut self, class: Class, fields: &[u64]) -> u64 {
        let id = self.reserve(class.instance_bytes());
        self.instance_at(id, class, fields);
        id
    }

    pub fn instance_at(&mut self, id: u64, class: Class, fields: &[u64]) {
        self.object(0x21, id, &[&class.id.to_be_bytes(), &(8 * fields.len() as u32).to_be_bytes()], fields);
    }

    pub fn array(&mut self, elements: &[u64]) -> u64 {
        let id = self.reserve(16 + 4 * elements.len() as u64);
        self.object(0x22, id, &[&(elements.len() as u32).to_be_bytes(), &self.object_array.id.to_be_bytes()], elements);
        id
    }

    pub fn bytes(&mut self, elements: &[u8]) -> u64 {
        let id = self.reserve(16 + elements.len() as u64);
        self.object(0x23, id, &[&(elements.len() as u32).to_be_bytes(), &[8], elements], &[]);
        id
    }

    pub fn jni_global(&mut self, id: u64, reference: u64) {
        self.segment.extend([&[1][..], &id.to_be_bytes(), &reference.to_be_bytes()].concat());
    }

    pub fn finish(mut self) -> W {
        self.end_segment();
        self.record(0x2c, &[]);
        self.out
    }

    pub fn end_segment(&mut self) {
        let segment = std::mem::take(&mut self.segment);
        self.record(0x1c, &segment);
    }

    fn object(&mut self, tag: u8, id: u64, parts: &[&[u8]], ids: &[u64]) {
        self.segment.push(tag);
        self.segment.extend(id.to_be_bytes());
        self.segment.extend([0; 4]);
        parts.iter().for_each(|part| self.segment.extend(*part));
        ids.iter().for_each(|id| self.segment.extend(id.to_be_bytes()));
        if self.segment.len() > SEGMENT_BYTES {
            self.end_segment();
        }
    }

    fn name(&mut self, name: &str) -> u64 {
        let next = self.names.len() as u64 + 1;
        let id = *self.names.entry(name.to_owned()).or_insert(next);
        if id == next {
            self.record(1, &[&id.to_be_bytes(), name.as_bytes()].concat());
        }
        id
    }

    fn record(&mut self, tag: u8, body: &[u8]) {
        self.out.write_all(&[&[tag, 0, 0, 0, 0][..], &(body.len() as u32).to_be_bytes(), body].concat()).unwrap();
    }
}
