//! `cl_khr_semaphore`.

use super::Function;
use crate::frontend::context::Context;
use crate::frontend::device::Device;
use crate::frontend::enqueue::Enqueue;
use crate::frontend::ffi::{creating, returning};
use crate::frontend::platform::Platform;
use crate::frontend::prelude::*;
use crate::frontend::queue::Queue;

pub(super) static FUNCTIONS: &[Function] = functions! {
    clCreateSemaphoreWithPropertiesKHR_fn = creating(clCreateSemaphoreWithPropertiesKHR),
    clEnqueueSignalSemaphoresKHR_fn = returning(clEnqueueSignalSemaphoresKHR),
    clEnqueueWaitSemaphoresKHR_fn = returning(clEnqueueWaitSemaphoresKHR),
    clGetSemaphoreHandleForTypeKHR_fn = returning(clGetSemaphoreHandleForTypeKHR),
    clGetSemaphoreInfoKHR_fn = returning(clGetSemaphoreInfoKHR),
    clReleaseSemaphoreKHR_fn = returning(clReleaseSemaphoreKHR),
    clRetainSemaphoreKHR_fn = returning(clRetainSemaphoreKHR),
};

struct Semaphore {
    core: core::Semaphore,
    context: Held<Context>,
    device: Arc<core::Device>,
    /// As the application gave them.
    properties: Vec<cl_semaphore_properties_khr>,
}

impl Object for Semaphore {
    const NAME: &'static str = "cl_semaphore_khr";
    const INVALID: ErrorKind = ErrorKind::InvalidSemaphore;

    fn context(&self) -> Option<&Arc<core::Context>> {
        Some(&self.context.core)
    }
}

/// Reads the rest of `CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR`, which has one device and then a zero.
fn listed_device(
    context: &core::Context,
    mut next: impl FnMut() -> u64,
) -> Result<Arc<core::Device>> {
    let handle = next();
    let is_named = |device: &&Arc<core::Device>| Platform::get().handle_of(device) as u64 == handle;
    let Some(device) = context.devices.iter().find(is_named) else {
        bail!(
            InvalidDevice,
            "{handle:#x} is not one of the context's devices"
        );
    };
    ensure!(
        next() == 0,
        InvalidDevice,
        "a semaphore has only one device"
    );
    Ok(device.clone())
}

fn clCreateSemaphoreWithPropertiesKHR(
    context: Ref<Context>,
    sema_props: In<cl_semaphore_properties_khr>,
) -> Result<Raw> {
    let mut properties = Vec::new();
    let mut words = sema_props.iter(usize::MAX);
    let mut next = || {
        let word = words.next().unwrap_or(0);
        properties.push(word);
        word
    };
    let mut has_type = false;
    let mut device = None;
    loop {
        let key = next();
        match key.try_into() {
            Ok(0) => break,
            Ok(CL_SEMAPHORE_TYPE_KHR) if !has_type => {
                let value = next();
                ensure!(
                    value == u64::from(CL_SEMAPHORE_TYPE_BINARY_KHR),
                    InvalidProperty,
                    "{value:#x} is not a type of semaphore"
                );
                has_type = true;
            }
            Ok(CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR) if device.is_none() => {
                device = Some(listed_device(&context.core, &mut next)?);
            }
            _ => bail!(
                InvalidProperty,
                "{key:#x} is not a property of a semaphore, or is given twice"
            ),
        }
    }
    ensure!(has_type, InvalidValue, "the semaphore's type is not given");
    let device = match (device, &context.core.devices[..]) {
        (Some(device), _) => device,
        (None, [only]) => only.clone(),
        (None, _) => bail!(
            InvalidProperty,
            "the context has several devices, and none is named"
        ),
    };
    Ok(Handle::create(Semaphore {
        core: core::Semaphore::default(),
        context: context.hold(),
        device,
        properties,
    }))
}

fn usable_on(
    queue: &Queue,
    num_sema_objects: cl_uint,
    sema_objects: In<cl_semaphore_khr>,
) -> Result<Vec<Held<Semaphore>>> {
    let mut semaphores = Vec::new();
    for handle in sema_objects.list(num_sema_objects, "semaphores")? {
        let semaphore = handle.check::<Semaphore>()?;
        queue
            .core
            .context
            .check_owns(&semaphore.context.core, "a semaphore")?;
        ensure!(
            Arc::ptr_eq(&semaphore.device, queue.core.device()),
            InvalidCommandQueue,
            "a semaphore is for another device than the queue's"
        );
        semaphores.push(semaphore.hold());
    }
    Ok(semaphores)
}

fn clEnqueueWaitSemaphoresKHR(
    command_queue: &Held<Queue>,
    num_sema_objects: cl_uint,
    sema_objects: In<cl_semaphore_khr>,
    _sema_payload_list: In<cl_semaphore_payload_khr>,
    num_events_in_wait_list: cl_uint,
    event_wait_list: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let semaphores = usable_on(command_queue, num_sema_objects, sema_objects)?;
    let enqueue = Enqueue::new(
        command_queue,
        num_events_in_wait_list,
        event_wait_list,
        event,
    )?
    .unless_failed()?;
    let context = &command_queue.core.context;
    let signals = semaphores.iter().map(|each| each.core.take_signal(context));
    enqueue.submit_after(CL_COMMAND_SEMAPHORE_WAIT_KHR, signals)
}

fn clEnqueueSignalSemaphoresKHR(
    command_queue: &Held<Queue>,
    num_sema_objects: cl_uint,
    sema_objects: In<cl_semaphore_khr>,
    _sema_payload_list: In<cl_semaphore_payload_khr>,
    num_events_in_wait_list: cl_uint,
    event_wait_list: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let semaphores = usable_on(command_queue, num_sema_objects, sema_objects)?;
    let enqueue = Enqueue::new(
        command_queue,
        num_events_in_wait_list,
        event_wait_list,
        event,
    )?
    .unless_failed()?;
    enqueue.submit_observed(CL_COMMAND_SEMAPHORE_SIGNAL_KHR, |signal| {
        for semaphore in &semaphores {
            semaphore.core.signal_after(signal);
        }
    })
}

fn clGetSemaphoreInfoKHR(
    sema_object: Ref<Semaphore>,
    param_name: cl_semaphore_info_khr,
    param_value_size: usize,
    param_value: Out<c_void>,
    param_value_size_ret: Out<usize>,
) -> Result<()> {
    let answer = match param_name {
        CL_SEMAPHORE_CONTEXT_KHR => Answer::handle(sema_object.context.raw()),
        CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR => {
            Answer::handle(Platform::get().handle_of(&sema_object.device))
        }
        CL_SEMAPHORE_PAYLOAD_KHR => Answer::ulong(sema_object.core.is_signalled().into()),
        CL_SEMAPHORE_PROPERTIES_KHR => Answer::list(&sema_object.properties),
        CL_SEMAPHORE_REFERENCE_COUNT_KHR => Answer::uint(sema_object.references()),
        CL_SEMAPHORE_TYPE_KHR => Answer::uint(CL_SEMAPHORE_TYPE_BINARY_KHR),
        _ => return Err(unknown_query(param_name)),
    };
    answer.reply(param_value_size, param_value, param_value_size_ret)
}

/// It belongs to `cl_khr_external_semaphore`, but programs look it up along with the others.
fn clGetSemaphoreHandleForTypeKHR(
    _sema_object: Ref<Semaphore>,
    _device: Ref<Device>,
    handle_type: cl_external_semaphore_handle_type_khr,
    _handle_size: usize,
    _handle_ptr: Out<c_void>,
    _handle_size_ret: Out<usize>,
) -> Result<()> {
    bail!(
        InvalidValue,
        "the semaphore was not created for export as {handle_type:#x}"
    )
}

fn clRetainSemaphoreKHR(sema_object: Ref<Semaphore>) -> Result<()> {
    sema_object.retain()
}

fn clReleaseSemaphoreKHR(sema_object: Release<Semaphore>) -> Result<()> {
    sema_object.release()
}
