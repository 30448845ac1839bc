//! Every public function keeps its path and its signature. The compiler is the judge.

#![expect(
    clippy::type_complexity,
    reason = "each type is spelled out on purpose"
)]

use std::ops::Range;
use std::sync::Arc;

use trefoil::pipe::*;
use trefoil::*;

type Discover = fn(&Settings) -> Vec<Arc<dyn PipeScreen>>;

#[cfg(feature = "mesa")]
const _: Discover = mesa_screens;
#[cfg(feature = "tool")]
const _: fn(Discover) -> std::process::ExitCode = tool::main;
const _: fn(Discover) = export::install;

const _: fn() -> &'static Settings = Settings::from_env;
const _: fn(Settings, &str, &str) -> Result<Settings> = Settings::with;
const _: fn(&Error) -> ErrorKind = Error::kind;
const _: fn(PipeError) -> Error = Error::from;

const _: fn(Arc<dyn PipeScreen>, &Settings) -> Result<Device> = Device::new;
const _: fn(&Device) -> &Caps = Device::caps;
const _: fn(&[&Device]) -> Result<Context> = Context::new;
const _: fn(&Context, &Device) -> Result<Queue> = Context::queue;
const _: fn(&Context) -> Event = Context::user_event;
const _: fn(&Context, &str, &str) -> Result<Program> = Context::build;
const _: fn(&Context, &[u8]) -> Result<Program> = Context::build_spirv;
const _: fn(&Context, &str) -> Result<Kernel> = Context::kernel;
const _: fn(&Context, &[u8]) -> Result<Buffer<u8>> = Context::buffer;
const _: fn(&Context, Format, [usize; 2], Access, &[u8]) -> Result<Image> = Context::image;
const _: fn(&Program, &str) -> Result<Kernel> = Program::kernel;
const _: fn(&Buffer<u8>, Range<usize>) -> Result<Buffer<u8>> = Buffer::slice;

const _: fn(&Kernel) -> &Signature = Kernel::signature;
const _: [fn(Kernel, [usize; 3]) -> Kernel; 3] = [Kernel::global, Kernel::local, Kernel::offset];
const _: fn(Kernel, &[Event]) -> Kernel = Kernel::after;
type EveryKind = (
    Buffer<u8>,
    Image,
    Sampler,
    Local<u8>,
    Null,
    Bytes<'static>,
    [half::f16; 3],
);
const _: fn(&mut Kernel, &Queue, EveryKind) -> Result<Event> = Kernel::run;
const _: fn(&mut Kernel, &Queue, &'static [&'static dyn Argument]) -> Result<()> = Kernel::enqueue;
const _: fn(usize) -> Local<u8> = Local;
const _: fn(&'static [u8]) -> Bytes<'static> = Bytes;

const _: [fn(&Event) -> Result<()>; 2] = [Event::wait, Event::signal];
const _: fn(&Queue, &Buffer<u8>) -> Result<Vec<u8>> = Queue::read;
const _: fn(&Queue, &Image) -> Result<Vec<u8>> = Queue::read_image;
const _: fn(&Queue, &Buffer<u8>, &[u8]) -> Result<Event> = Queue::write;
const _: fn(&Queue, &Buffer<u8>, u8) -> Result<Event> = Queue::fill;
const _: fn(&Queue) -> Result<()> = Queue::finish;

const _: fn(Arc<dyn PipeScreen>, fn(&str)) -> Arc<dyn PipeScreen> = layers::trace;
const _: fn(&HostMemory) -> *mut u8 = HostMemory::as_ptr;
const _: fn(&HostMemory) -> usize = HostMemory::size;
const _: fn(&Spirv) -> &[u32] = Spirv::words;
const _: fn(&Abi) -> usize = Abi::address_size;
const _: fn(Format) -> usize = Format::pixel_size;
const _: fn(u32, u32) -> Region = Region::bytes;
const _: fn(&Resource) -> usize = Resource::id;
const _: fn(ComputeState) -> u8 = ComputeState::into_inner;
