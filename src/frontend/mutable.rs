//! `cl_khr_command_buffer_mutable_dispatch`: changing a launch that has been recorded.

use std::sync::{Mutex, Weak};

use super::command_buffer::CommandBuffer;
use super::kernel;
use super::kernel::Kernel;
use super::prelude::*;
use crate::base::sync::Lock;
use crate::core::{Memory, RangeRequest, Step};

pub(super) const UPDATABLE: cl_mutable_dispatch_fields_khr = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR
    | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR
    | CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;

/// `cl_mutable_dispatch_arg_khr`, or `cl_mutable_dispatch_exec_info_khr`.
#[repr(C)]
struct Setting {
    key: cl_uint,
    size: usize,
    value: In<c_void>,
}

/// `cl_mutable_dispatch_config_khr`.
#[repr(C)]
pub(super) struct Config {
    command: Raw,
    num_args: cl_uint,
    num_svm_args: cl_uint,
    num_exec_infos: cl_uint,
    work_dim: cl_uint,
    args: In<Setting>,
    svm_args: In<Setting>,
    exec_infos: In<Setting>,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
}

/// All that a launch's command is made from.
#[derive(Clone)]
struct Dispatch {
    /// A copy that the application has no handle to.
    kernel: Held<Kernel>,
    /// A kernel alone keeps no argument alive.
    memory: Vec<Arc<Memory>>,
    offset: Vec<usize>,
    global: Vec<usize>,
    local: Option<Vec<usize>>,
}

impl Dispatch {
    /// `None` if an argument is not set, and may be later.
    fn command(&mut self, queue: &core::Queue, may_defer: bool) -> Result<Option<Step>> {
        let (kernel, local) = (&self.kernel.core, self.local.as_deref());
        let request = RangeRequest {
            global: &self.global,
            local,
            offset: Some(&self.offset),
        };
        self.memory = kernel.memory();
        if may_defer && kernel.lacks_arguments() {
            return kernel.suggest_block(queue, &request).map(|_| None);
        }
        Step::new(kernel.launch(queue, &request)?).map(Some)
    }

    fn update(&mut self, config: &Config, updatable: cl_mutable_dispatch_fields_khr) -> Result<()> {
        for (changed, field, what) in [
            (
                config.num_args != 0 || config.num_svm_args != 0,
                CL_MUTABLE_DISPATCH_ARGUMENTS_KHR,
                "arguments",
            ),
            (
                config.num_exec_infos != 0,
                CL_MUTABLE_DISPATCH_EXEC_INFO_KHR,
                "execution information",
            ),
            (
                !config.offset.is_null(),
                CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR,
                "offset",
            ),
            (
                !config.global.is_null(),
                CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR,
                "global size",
            ),
            (
                !config.local.is_null(),
                CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR,
                "local size",
            ),
        ] {
            ensure!(
                !changed || updatable & field != 0,
                InvalidOperation,
                "the command's {what} cannot be changed"
            );
        }

        self.kernel = Handle::hold(Kernel::clone(&self.kernel));
        let kernel = Ref::<Kernel>::new(self.kernel.raw())?;
        for arg in config.args.optional_list(config.num_args, "arguments")? {
            kernel::clSetKernelArg(kernel, arg.key, arg.size, arg.value)?;
        }
        for arg in config
            .svm_args
            .optional_list(config.num_svm_args, "SVM arguments")?
        {
            kernel::clSetKernelArgSVMPointer(kernel, arg.key, arg.value)?;
        }
        for info in config
            .exec_infos
            .optional_list(config.num_exec_infos, "execution information")?
        {
            kernel::clSetKernelExecInfo(kernel, info.key, info.size, info.value)?;
        }

        let dims = if config.work_dim == 0 {
            self.global.len()
        } else {
            config.work_dim as usize
        };
        ensure!(
            dims <= 3,
            InvalidWorkDimension,
            "a range has 1 to 3 dimensions, not {dims}"
        );
        let set = |sizes: &mut Vec<usize>, given: In<usize>, rest| match given.slice(dims) {
            Some(given) => given.clone_into(sizes),
            None => sizes.resize(dims, rest),
        };
        set(&mut self.offset, config.offset, 0);
        set(&mut self.global, config.global, 1);
        if self.local.is_some() || !config.local.is_null() {
            set(self.local.get_or_insert_default(), config.local, 1);
        }
        Ok(())
    }
}

/// A recorded launch. Its command buffer owns it, and the application has no reference of its own.
pub(super) struct MutableCommand {
    buffer: Weak<Handle<CommandBuffer>>,
    /// Its place in the recording.
    pub index: usize,
    /// The application's kernel.
    kernel: Held<Kernel>,
    properties: Vec<cl_command_properties_khr>,
    updatable: cl_mutable_dispatch_fields_khr,
    /// Changed only with the command buffer's state locked.
    dispatch: Mutex<Dispatch>,
}

impl Object for MutableCommand {
    const NAME: &'static str = "cl_mutable_command_khr";
    const INVALID: ErrorKind = ErrorKind::InvalidMutableCommand;

    fn context(&self) -> Option<&Arc<core::Context>> {
        self.kernel.context()
    }
}

impl MutableCommand {
    /// Gives its first command too, unless that has to wait for an argument.
    pub fn new(
        buffer: Ref<CommandBuffer>,
        properties: In<cl_command_properties_khr>,
        kernel: Ref<Kernel>,
        request: &RangeRequest<'_>,
    ) -> Result<(Self, Option<Step>)> {
        let ([updatable, asserts], properties) = properties.bit_fields([
            (CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, UPDATABLE),
            (
                CL_MUTABLE_DISPATCH_ASSERTS_KHR,
                CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR,
            ),
        ])?;
        let counts_groups = asserts.unwrap_or(0) | buffer.asserts != 0;
        ensure!(
            request.local.is_some() || !counts_groups,
            InvalidValue,
            "a promise of no more groups needs a local size"
        );

        let mut dispatch = Dispatch {
            kernel: Handle::hold(Kernel::clone(&kernel)),
            memory: Vec::new(),
            offset: request
                .offset
                .map_or(vec![0; request.global.len()], Vec::from),
            global: request.global.into(),
            local: request.local.map(Vec::from),
        };
        let updatable = updatable.unwrap_or(UPDATABLE);
        let may_defer = buffer.is_mutable && updatable & CL_MUTABLE_DISPATCH_ARGUMENTS_KHR != 0;
        let command = dispatch.command(&buffer.queue.core, may_defer)?;
        let (buffer, kernel, dispatch) = (
            Arc::downgrade(&buffer.hold()),
            kernel.hold(),
            Mutex::new(dispatch),
        );
        Ok((
            Self {
                buffer,
                index: 0,
                kernel,
                properties,
                updatable,
                dispatch,
            },
            command,
        ))
    }
}

pub(super) fn clUpdateMutableCommandsKHR(
    buffer: Ref<CommandBuffer>,
    count: cl_uint,
    kinds: In<cl_command_buffer_update_type_khr>,
    configs: In<In<Config>>,
) -> Result<()> {
    // What these end up with is dropped after the lock, since it may call the application back.
    let (mut updates, mut replaced) =
        (Vec::<(Ref<MutableCommand>, Dispatch, _)>::new(), Vec::new());
    let mut state = buffer.state.locked();
    state.recording.check_finalized()?;
    ensure!(
        buffer.is_mutable,
        InvalidOperation,
        "the command buffer was not created to be mutable"
    );

    for (&kind, config) in kinds
        .optional_list(count, "types")?
        .iter()
        .zip(configs.optional_list(count, "configs")?)
    {
        ensure!(
            kind == CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR,
            InvalidValue,
            "{kind} is not a type of config"
        );
        let Some(config) = config.read() else {
            bail!(InvalidValue, "a config is null")
        };
        let launch = Ref::<MutableCommand>::new(config.command)?;
        let is_own = std::ptr::eq(launch.buffer.as_ptr(), &*buffer);
        ensure!(
            is_own,
            InvalidMutableCommand,
            "{:?} is a command of another command buffer",
            config.command
        );

        let earlier = updates
            .iter()
            .rfind(|update| update.0.index == launch.index);
        let mut dispatch = earlier.map_or_else(
            || launch.dispatch.locked().clone(),
            |update| update.1.clone(),
        );
        dispatch.update(&config, launch.updatable)?;
        let command = dispatch.command(&buffer.queue.core, true)?;
        updates.push((launch, dispatch, command));
    }

    // All of them were valid, so now they take effect.
    for (launch, dispatch, command) in &mut updates {
        std::mem::swap(&mut *launch.dispatch.locked(), dispatch);
        replaced.extend(
            command
                .take()
                .map(|command| state.recording.replace(launch.index, command)),
        );
    }
    Ok(())
}

pub(super) fn clGetMutableCommandInfoKHR(
    command: Ref<MutableCommand>,
    name: cl_mutable_command_info_khr,
    room: usize,
    value: Out<c_void>,
    size: Out<usize>,
) -> Result<()> {
    let Some(buffer) = command.buffer.upgrade() else {
        bail!(
            InvalidMutableCommand,
            "its command buffer has been released"
        );
    };
    let dispatch = command.dispatch.locked();
    let answer = match name {
        CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => Answer::handle(buffer.raw()),
        CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => Answer::handle(buffer.queue.raw()),
        CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR => Answer::uint(CL_COMMAND_NDRANGE_KERNEL),
        CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR => Answer::list(&command.properties),
        CL_MUTABLE_DISPATCH_DIMENSIONS_KHR => Answer::uint(dispatch.global.len() as u32),
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR => Answer::list(&dispatch.offset),
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR => Answer::list(&dispatch.global),
        CL_MUTABLE_DISPATCH_KERNEL_KHR => Answer::handle(command.kernel.raw()),
        CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR => Answer::list(
            dispatch
                .local
                .as_deref()
                .unwrap_or(&[0; 3][..dispatch.global.len()]),
        ),
        _ => return Err(unknown_query(name)),
    };
    answer.reply(room, value, size)
}
