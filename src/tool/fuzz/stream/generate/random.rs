//! Random choices that favour the values at which code changes its path.

pub struct Random(fastrand::Rng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn dword(&mut self) -> u32 {
        self.0.u32(..)
    }

    /// The same on every host, whatever its `usize`.
    pub fn below(&mut self, bound: usize) -> usize {
        self.0.u32(..bound as u32) as usize
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// `None` if there is nothing to choose from.
    pub fn any<T>(&mut self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        let mut choices = Vec::from_iter(choices);
        (!choices.is_empty()).then(|| choices.swap_remove(self.below(choices.len())))
    }

    pub fn weighted<T: Copy>(&mut self, choices: &[(T, usize)]) -> T {
        let repeated = |&(choice, weight)| std::iter::repeat_n(choice, weight);
        self.pick(&Vec::from_iter(choices.iter().flat_map(repeated)))
    }

    /// A number from 1 to `most`, which is often small, a power of two, or next to one.
    pub fn size(&mut self, most: usize) -> usize {
        let power = 1 << self.below(most.ilog2() as usize + 1);
        let size = match self.below(8) {
            0 => 1 + self.below(4),
            1 | 2 => power,
            3 => power - 1,
            4 => power + 1,
            5 => (1 + self.below(most)) / power * power,
            _ => 1 + self.below(most),
        };
        size.clamp(1, most)
    }

    /// A number from 0 to `most`, which is often one of those two.
    pub fn offset(&mut self, most: usize) -> usize {
        match self.below(4) {
            _ if most == 0 => 0,
            0 => 0,
            1 => most,
            _ => self.size(most),
        }
    }

    /// The length of a part of `size` things, which is often all of them or nearly.
    pub fn part(&mut self, size: usize) -> usize {
        match self.below(8) {
            0 | 1 => size,
            2 => size + 1 - self.size(size),
            _ => self.size(size),
        }
    }
}
