//! Moves a group of lines between memory and a buffer that has one in each lane.

use crate::lanes::{Complexes, Reals, line_of};

/// Lines in memory, no more than the lanes. Distances count real numbers.
pub struct Group<R: Reals> {
    pub start: *mut R::Scalar,
    pub lines: usize,
    pub stride: usize,
    pub elements: usize,
    pub step: usize,
    /// The real numbers in an element.
    pub parts: usize,
}

impl<R: Reals> Group<R> {
    /// Each real number of a line goes to its place. Spare lanes get another line's, or zero.
    #[inline(always)]
    pub unsafe fn gather(&self, buffer: *mut R, places: *const u32) {
        let count = self.elements * self.parts;
        if self.are_neighbours() {
            for at in 0..self.elements {
                let to = buffer.add(*places.add(2 * at) as usize).cast();
                *to = Complexes::<R>::load(self.start.add(at * self.step), self.lines);
            }
        } else if self.step == self.parts {
            for first in (0..count).step_by(R::LANES) {
                match count - first {
                    rest if rest < R::LANES => {
                        self.gather_square(buffer, places, first, Some(rest))
                    }
                    _ => self.gather_square(buffer, places, first, None),
                }
            }
        } else {
            for at in 0..count {
                let to = buffer.add(*places.add(at) as usize).cast::<R::Scalar>();
                for lane in 0..R::LANES {
                    *to.add(lane) = *self.line(lane).add(self.offset(at));
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn gather_square(
        &self,
        buffer: *mut R,
        places: *const u32,
        first: usize,
        part: Option<usize>,
    ) {
        let mut square = [R::constant(0.0); 16];
        for lane in 0..R::LANES {
            square[lane] = R::load(self.line(lane).add(first), part);
        }
        transpose(&mut square);
        for at in 0..R::LANES {
            if part.is_none_or(|count| at < count) {
                *buffer.add(*places.add(first + at) as usize) = square[at];
            }
        }
    }

    /// The real numbers of a line are `spacing` registers apart.
    #[inline(always)]
    pub unsafe fn scatter(&self, buffer: *const R, spacing: usize) {
        let count = self.elements * self.parts;
        if self.are_neighbours() {
            for at in 0..self.elements {
                let from = buffer.cast::<Complexes<R>>().add(at);
                (*from).store(self.start.add(at * self.step), self.lines);
            }
        } else if self.step == self.parts {
            for first in (0..count).step_by(R::LANES) {
                match count - first {
                    rest if rest < R::LANES => {
                        self.scatter_square(buffer, spacing, first, Some(rest))
                    }
                    _ => self.scatter_square(buffer, spacing, first, None),
                }
            }
        } else {
            for at in 0..count {
                let from = buffer.add(at * spacing).cast::<R::Scalar>();
                for lane in 0..R::LANES {
                    if self.has_line(lane) {
                        *self.line(lane).add(self.offset(at)) = *from.add(lane);
                    }
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn scatter_square(
        &self,
        buffer: *const R,
        spacing: usize,
        first: usize,
        part: Option<usize>,
    ) {
        let mut square = [R::constant(0.0); 16];
        for at in 0..R::LANES {
            square[at] =
                *buffer.add((first + part.map_or(at, |count| at.min(count - 1))) * spacing);
        }
        transpose(&mut square);
        for lane in 0..R::LANES {
            if self.has_line(lane) {
                square[lane].store(self.line(lane).add(first), part);
            }
        }
    }

    #[inline(always)]
    fn are_neighbours(&self) -> bool {
        self.parts == 2 && self.stride == 2
    }

    #[inline(always)]
    fn has_line(&self, lane: usize) -> bool {
        line_of(lane, R::LANES) < self.lines
    }

    #[inline(always)]
    unsafe fn line(&self, lane: usize) -> *mut R::Scalar {
        self.start.add(line_of(lane, R::LANES).min(self.lines - 1) * self.stride)
    }

    /// Of one of a line's real numbers.
    #[inline(always)]
    fn offset(&self, at: usize) -> usize {
        if self.parts == 1 { at * self.step } else { at / 2 * self.step + at % 2 }
    }
}

#[inline(always)]
fn transpose<R: Reals>(square: &mut [R; 16]) {
    swap_corners::<R, 1>(square);
    swap_corners::<R, 2>(square);
    swap_corners::<R, 4>(square);
    swap_corners::<R, 8>(square);
}

#[inline(always)]
fn swap_corners<R: Reals, const SIZE: usize>(square: &mut [R; 16]) {
    for row in 0..R::LANES {
        if row & SIZE == 0 && SIZE < R::LANES {
            (square[row], square[row + SIZE]) = square[row].exchange(square[row + SIZE], SIZE);
        }
    }
}
