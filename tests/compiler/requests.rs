//! Safe calls with arguments that no program would give. Each must fail, and harm nothing.

use std::sync::Arc;

use trefoil::pipe::*;
use trefoil::Settings;

const SOURCE: &str = "kernel void k(global int *out, int2 a, local int *l) { *out = a.y + *l; }";

struct Fixture {
    screen: Arc<dyn PipeScreen>,
    spirv: Spirv,
    kernel: Arc<Signature>,
    variant: Variant,
}

impl Fixture {
    fn new(driver: &str) -> Self {
        let settings = Settings::default().with("RUSTICL_ENABLE", driver).unwrap();
        let screen = trefoil::mesa_screens(&settings).pop().expect(driver);
        let compiler = screen.compiler();
        let mut source = Source::new(SOURCE.as_bytes());
        source.features = Features::INT64;
        let spirv = compiler.compile(&source, &mut String::new()).unwrap();
        let spirv = compiler.link(&[spirv], false).unwrap();
        let kernel = compiler.inspect(&spirv).unwrap().kernels.remove(0);
        Self {
            variant: Variant::new(screen.caps().abi),
            screen,
            spirv,
            kernel,
        }
    }

    fn lower(&self, kernel: &Signature, variant: &Variant) -> Result<Shader, String> {
        let kernel = Arc::new(kernel.clone());
        self.screen.compiler().lower(&self.spirv, &kernel, variant)
    }

    fn shader(&self) -> Shader {
        self.lower(&self.kernel, &self.variant).unwrap()
    }
}

#[test]
fn code_that_is_not_the_compilers_is_refused() {
    let fixture = Fixture::new("llvmpipe");
    let compiler = fixture.screen.compiler();
    let mut pipe = fixture.screen.context_create(Priority::Medium).unwrap();
    let good = Arc::new(fixture.shader());
    assert!(compiler.disassemble(&good).contains("store_global"));
    let state = pipe.create_compute_state(&good, 0).unwrap();
    pipe.delete_compute_state(state);

    let mut flipped = good.code.clone();
    flipped[good.code.len() / 2] ^= 1;
    let cut = good.code[..good.code.len() - 40].to_vec();
    let foreign = Fixture::new("zink").shader().code;
    for code in [Vec::new(), vec![0xff; 4096], flipped, cut, foreign] {
        let shader = Shader::new(good.signature.clone(), good.layout.clone(), code);
        let reason = "the shader's code is not from this device's compiler";
        assert_eq!(compiler.disassemble(&shader).trim_end(), reason);
        let error = pipe.create_compute_state(&Arc::new(shader), 0).err();
        assert_eq!(error.unwrap().to_string(), reason);
    }
}

#[test]
fn a_signature_must_be_the_kernels() {
    let fixture = Fixture::new("llvmpipe");
    // The right one is in the cache now, and must not answer for the others.
    fixture.shader();

    let [out, a, l] = <[Arg; 3]>::try_from(fixture.kernel.args.clone()).unwrap();
    let sampler = Arg::new("sampler_t", "s", ArgKind::Sampler);
    for (args, reason) in [
        (vec![], "has more than 0 arguments"),
        (vec![&out, &a], "has more than 2 arguments"),
        (vec![&out, &a, &l, &l], "has 3 arguments, not 4"),
        (vec![&a, &a, &l], "argument 0 of kernel k is not"),
        (vec![&out, &sampler, &l], "argument 1 of kernel k is not"),
    ] {
        let signature = Signature::new("k", args.into_iter().cloned().collect());
        let error = fixture.lower(&signature, &fixture.variant).unwrap_err();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn a_variant_must_be_possible() {
    let fixture = Fixture::new("llvmpipe");
    let changes: [fn(&mut Variant); 5] = [
        |variant| variant.abi.narrowest_load = 64,
        |variant| variant.abi.address_bits = 32,
        |variant| variant.abi.constant_slots = true,
        |variant| variant.launches = Launches::Block([8, 0, 1]),
        |variant| variant.launches = Launches::PlainBlock([1 << 16, 1, 1]),
    ];
    for change in changes {
        let mut variant = fixture.variant;
        change(&mut variant);
        let error = fixture.lower(&fixture.kernel, &variant).unwrap_err();
        assert!(error.contains("cannot"), "{error}");
    }
}

#[test]
fn words_that_are_not_spirv_are_refused() {
    const ID_BOUND: usize = 3;
    const OP_TYPE_VECTOR: u32 = 23;

    let fixture = Fixture::new("llvmpipe");
    let compiler = fixture.screen.compiler();
    let words = fixture.spirv.words();
    let with_bound = |bound| {
        let mut words = words.to_vec();
        words[ID_BOUND] = bound;
        words
    };
    for words in [
        Vec::new(),
        words[..3].to_vec(),
        vec![u32::MAX; 64],
        with_bound(2),
        with_bound(u32::MAX),
        [words, &[0]].concat(),
        [words, &[1 << 16 | OP_TYPE_VECTOR]].concat(),
        [words, &[9 << 16 | OP_TYPE_VECTOR]].concat(),
    ] {
        let spirv = Spirv::new(&words);
        assert!(compiler.validate(&spirv).is_err());
        for error in [
            compiler.link(std::slice::from_ref(&spirv), false).err(),
            compiler.inspect(&spirv).err(),
            compiler
                .lower(&spirv, &fixture.kernel, &fixture.variant)
                .err(),
        ] {
            let error = error.unwrap();
            assert!(error.starts_with("the SPIR-V"), "{error}");
        }
    }
}
