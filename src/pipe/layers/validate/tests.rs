//! Each of the state tracker's own rules, broken on purpose. `tests/tool` breaks the others.

use std::sync::{Arc, Mutex, OnceLock};

use super::rule::IDS;
use super::validate;
use crate::pipe::layers::fault;
use crate::pipe::*;
use crate::settings::Settings;

const WORD: Format = Format::new(ChannelOrder::R, ChannelType::Uint32);
const NEAREST: Sampler = Sampler {
    normalized: false,
    addressing: Addressing::ClampToEdge,
    linear: false,
};
const ONE_ITEM: GridInfo = GridInfo {
    work_dim: 1,
    block: [1; 3],
    grid: [1; 3],
    variable_shared_mem: 0,
};

/// A screen, and the shaders of two kernels.
type Fixture = (Arc<dyn PipeScreen>, [Arc<Shader>; 2]);
type Mistake = fn(&mut Subject);

fn llvmpipe() -> &'static Fixture {
    static SHARED: OnceLock<Fixture> = OnceLock::new();
    SHARED.get_or_init(|| {
        let screen = crate::mesa_screens(&Settings::default().with("RUSTICL_ENABLE", "llvmpipe").unwrap()).remove(0);
        let device = crate::Device::new(screen.clone(), &Settings::default()).unwrap();
        let source =
            "kernel void empty() {} kernel void paint(write_only image2d_t i) { write_imageui(i, (int2)0, 1); }";
        let program = crate::Context::new(&[&device]).unwrap().build(source, "").unwrap();
        let shader =
            |name| program.kernel(name).unwrap().core.code_on(&device.0).unwrap().generic().unwrap().shader.clone();
        (screen, ["empty", "paint"].map(shader))
    })
}

struct Subject {
    screen: Arc<dyn PipeScreen>,
    pipe: Box<dyn PipeContext>,
}

impl Subject {
    fn create(&self, target: Target, size: [u32; 3], bind: Bind) -> PipeResult<Resource> {
        let format = (target != Target::Buffer).then_some(WORD);
        self.screen.resource_create(&ResourceTemplate {
            target,
            format,
            size,
            bind,
            staging: false,
        })
    }

    fn buffer(&self) -> Resource {
        self.create(Target::Buffer, [64, 1, 1], Bind::GLOBAL)
            .unwrap()
    }

    fn image(&self, bind: Bind) -> [(View, Access); 1] {
        let resource = self.create(Target::Texture2d, [1; 3], bind).unwrap();
        [(
            View {
                resource,
                format: WORD,
                target: Target::Texture2d,
                window: None,
            },
            Access::Write,
        )]
    }

    fn with_kernel(&mut self, index: usize, work: impl FnOnce(&mut dyn PipeContext)) {
        let state = self
            .pipe
            .create_compute_state(&llvmpipe().1[index], 0)
            .unwrap();
        self.pipe.bind_compute_state(Some(&state));
        work(&mut *self.pipe);
        self.pipe.bind_compute_state(None);
        self.pipe.delete_compute_state(state);
    }
}

const MISTAKES: &[(&str, Mistake)] = &[
    ("frontend-template", |it| {
        assert!(it
            .create(Target::Texture2d, [1 << 20, 1, 1], Bind::SAMPLER_VIEW)
            .is_err())
    }),
    ("frontend-range", |it| {
        assert!(it.pipe.buffer_subdata(&it.buffer(), 62, &[0; 4]).is_err())
    }),
    ("frontend-bind-flags", |it| {
        it.pipe.set_shader_images(&it.image(Bind::SAMPLER_VIEW))
    }),
    ("frontend-slots", |it| {
        assert!(it.pipe.set_constant_buffer(99, None).is_err())
    }),
    ("frontend-order", |it| {
        assert!(it.pipe.launch_grid(&ONE_ITEM).is_err())
    }),
    ("frontend-unbound", |it| {
        it.with_kernel(1, |pipe| assert!(pipe.launch_grid(&ONE_ITEM).is_err()))
    }),
    ("frontend-grid", |it| {
        it.with_kernel(0, |pipe| {
            _ = pipe.launch_grid(&GridInfo {
                block: [64; 3],
                ..ONE_ITEM
            })
        })
    }),
    ("frontend-shared-memory", |it| {
        it.with_kernel(0, |pipe| {
            _ = pipe.launch_grid(&GridInfo {
                variable_shared_mem: 1 << 20,
                ..ONE_ITEM
            })
        })
    }),
    ("frontend-barrier", |it| {
        let image = it.image(Bind::SHADER_IMAGE);
        it.with_kernel(1, |pipe| {
            for is_first in [true, false] {
                pipe.set_shader_images(&image);
                assert_eq!(pipe.launch_grid(&ONE_ITEM).is_ok(), is_first);
                pipe.set_shader_images(&[]);
            }
        })
    }),
    ("frontend-copy", |it| {
        let buffer = it.buffer();
        assert!(it
            .pipe
            .resource_copy_region(&buffer, [4, 0, 0], &buffer, Region::bytes(0, 8))
            .is_err());
    }),
    ("frontend-pattern", |it| {
        assert!(it.pipe.clear_buffer(&it.buffer(), 0, 6, &[0; 4]).is_err())
    }),
    ("frontend-foreign", |it| {
        let mut other = it.screen.context_create(Priority::Medium).unwrap();
        let state = other.create_sampler_state(NEAREST).unwrap();
        it.pipe.bind_sampler_states(&[&state]);
        other.delete_sampler_state(state);
    }),
    ("frontend-still-bound", |it| {
        let state = it.pipe.create_sampler_state(NEAREST).unwrap();
        it.pipe.bind_sampler_states(&[&state]);
        it.pipe.delete_sampler_state(state);
    }),
    ("frontend-leak", |it| {
        drop(it.pipe.create_sampler_state(NEAREST))
    }),
];

#[test]
fn each_mistake_gets_its_own_message_and_no_other() {
    for (id, mistake) in MISTAKES {
        let messages = Arc::new(Mutex::new(Vec::<String>::new()));
        let (sink, driver) = (
            messages.clone(),
            fault::inject(llvmpipe().0.clone(), &["hide=synchronous".parse().unwrap()]),
        );
        let screen = validate(driver, move |message| {
            sink.lock().unwrap().push(message.into())
        });
        mistake(&mut Subject {
            pipe: screen.context_create(Priority::Medium).unwrap(),
            screen,
        });
        let messages = messages.lock().unwrap();
        assert!(
            messages.len() == 1 && messages[0].starts_with(&format!("[{id}] ")),
            "{id}: {messages:?}"
        );
    }
}

#[test]
fn every_rule_is_tested_and_documented() {
    for id in IDS {
        let elsewhere = include_str!("../../../../tests/tool/layers.rs").contains(id);
        assert!(
            elsewhere || MISTAKES.iter().any(|mistake| mistake.0 == *id),
            "{id} has no test"
        );
        assert!(
            include_str!("../../../../docs/layers.md").contains(&format!("| `{id}` |")),
            "{id} is not explained"
        );
    }
}
