//! Choosing the ranges and work-group sizes of launches.

use super::Generator;
use crate::tool::fuzz::stream::commands::{Grid, Launch};
use crate::tool::fuzz::stream::theme::Scale;

impl Generator<'_> {
    /// Splits about `count` among the first axes, within a limit for each.
    fn shape(&mut self, count: usize, dimensions: usize, limits: [usize; 3]) -> [usize; 3] {
        let mut shape = [1; 3];
        let first = self.random.below(dimensions);
        for step in 0..dimensions {
            let axis = (first + step) % dimensions;
            let most = (count / shape.iter().product::<usize>()).clamp(1, limits[axis]);
            shape[axis] = if step + 1 == dimensions {
                most
            } else {
                self.random.size(most)
            };
        }
        shape
    }

    pub fn new_grid(&mut self, program: usize) -> Grid {
        let dimensions = 1 + self.random.below(3);
        let program = &self.stream.programs[program];
        let (sees_groups, has_locals) = (
            program.sees_groups(),
            program.parameters.iter().any(|it| it.is_local()),
        );
        let (items, threads) = match self.theme.scale {
            Scale::Small => (64 + self.random.below(200), self.random.size(128)),
            Scale::Medium => (self.random.pick(&[200, 1500, 6000]), self.random.size(1024)),
            // The number of work-groups along an axis may take more than 16 bits.
            Scale::Large => (
                66000 + self.random.below(8000),
                self.random.pick(&[1, 1, 7, 64]),
            ),
        };
        // Each work-group fills its local arrays, which takes long if there are many.
        let threads = if has_locals {
            threads.max(items / 48)
        } else {
            threads
        };
        let threads = threads.min(self.limits.threads_per_block);
        let block = self.shape(threads, dimensions, self.limits.block_size);
        let groups = items.div_ceil(block.iter().product());
        let groups = self.shape(groups, dimensions, [usize::MAX; 3]);
        let mut grid = Grid {
            dimensions,
            global: [0, 1, 2].map(|axis| block[axis] * groups[axis]),
            local: (sees_groups || !self.random.one_in(4)).then_some(block),
            offset: [0; 3],
        };
        if self.random.one_in(4) {
            grid.offset[self.random.below(dimensions)] = self.random.size(1 << 20);
        }
        grid
    }

    /// A launch's grid with one change, or now and then a new one.
    pub fn other_grid(&mut self, launch: &Launch) -> Grid {
        let mut grid = launch.grid;
        let Some(mut block) = grid.local else {
            return self.new_grid(launch.program);
        };
        let mut groups = [0, 1, 2].map(|axis| grid.global[axis].div_ceil(block[axis]));
        let axis = self.random.below(grid.dimensions);
        let other = (axis + 1) % grid.dimensions;
        let mut missing = 0;
        match self.random.below(12) {
            // These keep the number of work-items in a group, or of groups.
            0 | 1 if block[axis] != block[other] => block.swap(axis, other),
            2 | 10 if axis != other && block[axis] % 2 == 0 => {
                (block[axis], block[other]) = (block[axis] / 2, block[other] * 2);
            }
            3 if groups[axis] != groups[other] => groups.swap(axis, other),
            0..=4 => block[axis] = self.random.size(2 * block[axis] + 1),
            5 => groups[axis] = self.random.size(groups[axis] + 2),
            6 => grid.offset[axis] = self.random.offset(1 << 20),
            7 if self.limits.has_non_uniform_groups => missing = self.random.below(block[axis]),
            8 | 10 if grid.dimensions < 3 => grid.dimensions += 1,
            _ => return self.new_grid(launch.program),
        }
        grid.local = Some(block);
        grid.global = [0, 1, 2].map(|axis| block[axis] * groups[axis]);
        grid.global[axis] -= missing;
        let fits = (0..3).all(|axis| block[axis] <= self.limits.block_size[axis])
            && block.iter().product::<usize>() <= self.limits.threads_per_block
            && grid.items() <= (2 * launch.grid.items()).clamp(256, 80000);
        match fits {
            true => grid,
            false => self.new_grid(launch.program),
        }
    }
}
