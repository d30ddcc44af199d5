//! Reading a buffer's elements from an expression.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use super::value::{Eval, Frame, Scalar, Typed, typed};
use crate::{Data, Element};
use dispatch::Pages;

/// A checked read of a buffer.
pub struct Access {
    pub element: Element,
    pub data: Data,
    pub index: Eval<usize>,
    /// Its place in [`Frame::pages`].
    pub number: usize,
}

impl Access {
    pub fn typed(self) -> Typed {
        match self.element.is_float() {
            true => typed(move |frame| self.one::<f64>(frame)),
            false => typed(move |frame| self.one::<i128>(frame)),
        }
    }

    #[inline(always)]
    fn one<T: Scalar>(&self, frame: &mut Frame) -> T {
        let index = (self.index)(frame);
        let mut value = T::default();
        self.each_bits(frame, index as isize, 0, 1, |_, bits| {
            value = T::decode(self.element, bits)
        });
        value
    }

    /// Gives `take` each of `count` elements that lie `stride` apart, with its number among them.
    #[inline(always)]
    pub fn each<T: Scalar>(
        &self,
        frame: &mut Frame,
        first: isize,
        stride: isize,
        count: usize,
        mut take: impl FnMut(usize, T),
    ) {
        match (self.element, table(self.element)) {
            (Element::F32, _) => self.each_bits(frame, first, stride, count, |at, bits| {
                take(at, T::decode(Element::F32, bits));
            }),
            (_, Some(table)) => self.each_bits(frame, first, stride, count, |at, bits| {
                take(at, T::from_exact(table[bits as usize % table.len()]));
            }),
            _ => self.each_bits(frame, first, stride, count, |at, bits| {
                take(at, T::decode(self.element, bits))
            }),
        }
    }

    /// An element that does not exist is zero. Only an index that has already failed names one.
    #[inline(always)]
    fn each_bits(
        &self,
        frame: &mut Frame,
        first: isize,
        stride: isize,
        count: usize,
        mut take: impl FnMut(usize, u64),
    ) {
        let element = self.element;
        let indices = (0..count).map(|at| (at, (first + at as isize * stride) as usize));
        if let Some(bytes) = self.data.held() {
            return match element.bits() {
                16 => {
                    indices.for_each(|(at, it)| take(at, Element::U16.load(bytes, it).unwrap_or(0)))
                }
                32 => {
                    indices.for_each(|(at, it)| take(at, Element::U32.load(bytes, it).unwrap_or(0)))
                }
                _ => indices.for_each(|(at, it)| take(at, element.load(bytes, it).unwrap_or(0))),
            };
        }
        let Some(pages) = self.pages(frame).filter(|_| !element.is_packed()) else {
            return indices.for_each(|(at, it)| take(at, self.data.load(element, it).unwrap_or(0)));
        };
        let size = element.size();
        let mask = element.mask();
        let dwords = pages.dwords();
        let dword = |at: usize| dwords.get(at).map_or(0, |it| u64::from(it.load(Relaxed)));
        let mut ready = usize::MAX;
        for (at, index) in indices {
            let byte = index * size;
            if byte / Pages::CHUNK_BYTES as usize != ready {
                ready = byte / Pages::CHUNK_BYTES as usize;
                pages.touch(byte as u64..byte as u64 + 1);
            }
            let high = if size == 8 { dword(byte / 4 + 1) << 32 } else { 0 };
            take(at, (dword(byte / 4) >> (byte % 4 * 8) | high) & mask);
        }
    }

    fn pages<'f>(&self, frame: &'f mut Frame) -> Option<&'f Arc<Pages>> {
        if frame.pages.len() <= self.number {
            frame.pages.resize(self.number + 1, None);
        }
        frame.pages[self.number].get_or_insert_with(|| self.data.pages()).as_ref()
    }
}

/// The value of each element of a type of 16 bits or fewer.
fn table(element: Element) -> Option<&'static [f32; 1 << 16]> {
    static TABLES: [OnceLock<Vec<f32>>; 32] = [const { OnceLock::new() }; _];
    let values = || (0..1 << 16).map(|bits| element.decode(bits).to_f64() as f32).collect();
    TABLES.get(element as usize).filter(|_| element.size() <= 2)?.get_or_init(values).first_chunk()
}
