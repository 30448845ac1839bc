//! Each of the state tracker's own rules, broken on purpose. `tests/tool` breaks the others.

use std::sync::{Arc, Mutex, OnceLock};

use super::rule::IDS;
use super::validate;
use crate::pipe::layers::fault;
use crate::pipe::*;
use crate::settings::Settings;

const R32_UINT: Format = Format::new(ChannelOrder::R, ChannelType::Uint32);
const NEAREST: Sampler = Sampler {
    normalized: false,
    addressing: Addressing::ClampToEdge,
    linear: false,
};
const ONE_INVOCATION: GridInfo = GridInfo {
    work_dim: 1,
    block: [1; 3],
    grid: [1; 3],
    variable_shared_mem: 0,
};

struct Llvmpipe {
    screen: Arc<dyn PipeScreen>,
    /// A kernel that does nothing.
    empty: Arc<Shader>,
    /// A kernel that writes an image.
    paint: Arc<Shader>,
}
type Mistake = fn(&mut Subject);

fn llvmpipe() -> &'static Llvmpipe {
    const SOURCE: &str = "
        kernel void empty() {}
        kernel void paint(write_only image2d_t i) { write_imageui(i, (int2)0, 1); }";
    static SHARED: OnceLock<Llvmpipe> = OnceLock::new();
    SHARED.get_or_init(|| {
        let settings = Settings::default().with("RUSTICL_ENABLE", "llvmpipe");
        let screen = crate::mesa_screens(&settings.unwrap()).remove(0);
        let device = crate::Device::new(screen.clone(), &Settings::default()).unwrap();
        let context = crate::Context::new(&[&device]).unwrap();
        let program = context.build(SOURCE, "").unwrap();
        let shader = |name| {
            let kernel = program.kernel(name).unwrap();
            let code = kernel.core.code_on(&device.0).unwrap();
            code.generic().unwrap().shader.clone()
        };
        Llvmpipe {
            screen,
            empty: shader("empty"),
            paint: shader("paint"),
        }
    })
}

struct Subject {
    screen: Arc<dyn PipeScreen>,
    pipe: Box<dyn PipeContext>,
}

impl Subject {
    fn create(&self, target: Target, size: [u32; 3], bind: Bind) -> PipeResult<Resource> {
        let format = (target != Target::Buffer).then_some(R32_UINT);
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
                format: R32_UINT,
                target: Target::Texture2d,
                window: None,
            },
            Access::Write,
        )]
    }

    fn launch_on(&mut self, buffer: &Resource) {
        self.with_kernel(&llvmpipe().empty, |pipe| {
            pipe.set_global_binding(std::slice::from_ref(buffer), &mut [0])
                .unwrap();
            pipe.launch_grid(&ONE_INVOCATION).unwrap();
            pipe.set_global_binding(&[], &mut []).unwrap();
        })
    }

    fn with_kernel(&mut self, shader: &Arc<Shader>, work: impl FnOnce(&mut dyn PipeContext)) {
        let state = self.pipe.create_compute_state(shader, 0).unwrap();
        self.pipe.bind_compute_state(Some(&state));
        work(&mut *self.pipe);
        self.pipe.bind_compute_state(None);
        self.pipe.delete_compute_state(state);
    }
}

const MISTAKES: &[(&str, Mistake)] = &[
    ("frontend-template", |subject| {
        assert!(subject
            .create(Target::Texture2d, [1 << 20, 1, 1], Bind::SAMPLER_VIEW)
            .is_err())
    }),
    ("frontend-range", |subject| {
        assert!(subject
            .pipe
            .buffer_subdata(&subject.buffer(), 62, &[0; 4])
            .is_err())
    }),
    ("frontend-bind-flags", |subject| {
        subject
            .pipe
            .set_shader_images(&subject.image(Bind::SAMPLER_VIEW))
    }),
    ("frontend-slots", |subject| {
        assert!(subject.pipe.set_constant_buffer(99, None).is_err())
    }),
    ("frontend-order", |subject| {
        assert!(subject.pipe.launch_grid(&ONE_INVOCATION).is_err())
    }),
    ("frontend-unbound", |subject| {
        subject.with_kernel(&llvmpipe().paint, |pipe| {
            assert!(pipe.launch_grid(&ONE_INVOCATION).is_err())
        })
    }),
    ("frontend-grid", |subject| {
        subject.with_kernel(&llvmpipe().empty, |pipe| {
            _ = pipe.launch_grid(&GridInfo {
                block: [64; 3],
                ..ONE_INVOCATION
            })
        })
    }),
    ("frontend-shared-memory", |subject| {
        subject.with_kernel(&llvmpipe().empty, |pipe| {
            _ = pipe.launch_grid(&GridInfo {
                variable_shared_mem: 1 << 20,
                ..ONE_INVOCATION
            })
        })
    }),
    ("frontend-barrier", |subject| {
        let image = subject.image(Bind::SHADER_IMAGE);
        subject.with_kernel(&llvmpipe().paint, |pipe| {
            for is_first in [true, false] {
                pipe.set_shader_images(&image);
                assert_eq!(pipe.launch_grid(&ONE_INVOCATION).is_ok(), is_first);
                pipe.set_shader_images(&[]);
            }
        })
    }),
    ("frontend-unfenced", |subject| {
        subject.pipe.label("clEnqueueWriteBuffer");
        let buffer = subject.buffer();
        subject.launch_on(&buffer);
        let fence = subject.pipe.flush().unwrap();
        assert!(subject.pipe.buffer_subdata(&buffer, 0, &[1]).is_err());
        subject.screen.fence_finish(&fence, None);
        subject.pipe.buffer_subdata(&buffer, 0, &[1]).unwrap();
    }),
    ("frontend-write-map", |subject| {
        subject.pipe.label("clEnqueueWriteBuffer");
        let buffer = subject.buffer();
        subject.launch_on(&buffer);
        let fence = subject.pipe.flush().unwrap();
        subject.screen.fence_finish(&fence, None);
        let region = Region::bytes(0, 8);
        assert!(subject
            .pipe
            .map_write(&buffer, region, &mut |_| {})
            .is_err());
    }),
    ("frontend-copy", |subject| {
        let buffer = subject.buffer();
        assert!(subject
            .pipe
            .resource_copy_region(&buffer, [4, 0, 0], &buffer, Region::bytes(0, 8))
            .is_err());
    }),
    ("frontend-pattern", |subject| {
        assert!(subject
            .pipe
            .clear_buffer(&subject.buffer(), 0, 6, &[0; 4])
            .is_err())
    }),
    ("frontend-foreign", |subject| {
        let mut other = subject.screen.context_create(Priority::Medium).unwrap();
        let state = other.create_sampler_state(NEAREST).unwrap();
        subject.pipe.bind_sampler_states(&[&state]);
        other.delete_sampler_state(state);
    }),
    ("frontend-still-bound", |subject| {
        let state = subject.pipe.create_sampler_state(NEAREST).unwrap();
        subject.pipe.bind_sampler_states(&[&state]);
        subject.pipe.delete_sampler_state(state);
    }),
    ("frontend-leak", |subject| {
        drop(subject.pipe.create_sampler_state(NEAREST))
    }),
];

#[test]
fn each_mistake_gets_its_own_message_and_no_other() {
    for (id, mistake) in MISTAKES {
        let messages = Arc::new(Mutex::new(Vec::<String>::new()));
        let sink = messages.clone();
        let driver = fault::inject(
            llvmpipe().screen.clone(),
            &["hide=synchronous".parse().unwrap()],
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
fn each_of_the_state_tracker_s_rules_has_a_mistake() {
    let rules = IDS.iter().filter(|id| id.starts_with("frontend-"));
    let provoked = MISTAKES.iter().map(|(id, _)| id);
    assert_eq!(Vec::from_iter(rules), Vec::from_iter(provoked));
}

/// `tests/tool/layers.rs` provokes each of the other rules that the page lists.
#[test]
fn every_rule_is_documented() {
    let page = include_str!("../../../../docs/reference/layers.md");
    for id in IDS {
        assert!(page.contains(&format!("\n| `{id}` |")), "{id}");
    }
}
