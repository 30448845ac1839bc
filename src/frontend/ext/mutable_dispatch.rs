//! `cl_khr_command_buffer_mutable_dispatch`: changing a launch that has been recorded.

use std::sync::{Mutex, Weak};

use super::command_buffer::CommandBuffer;
use super::Function;
use crate::base::sync::Lock;
use crate::core::{Memory, Step};
use crate::frontend::ffi::{returning, MutableDispatchConfig};
use crate::frontend::kernel::{self, Kernel};
use crate::frontend::launch::WorkSizes;
use crate::frontend::prelude::*;
use crate::frontend::properties::{BitField, Properties};

pub(super) static FUNCTIONS: &[Function] = functions! {
    clGetMutableCommandInfoKHR_fn = returning(clGetMutableCommandInfoKHR),
    clUpdateMutableCommandsKHR_fn = returning(clUpdateMutableCommandsKHR),
};

pub(crate) const UPDATABLE: cl_mutable_dispatch_fields_khr = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR
    | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR
    | CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;

pub(super) const ASSERTS: cl_mutable_dispatch_asserts_khr =
    CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR;

/// All that a launch's command is made from.
#[derive(Clone)]
struct Dispatch {
    /// A copy of the application's kernel, with arguments of its own.
    kernel: core::Kernel,
    /// A kernel alone keeps no argument alive.
    memory: Vec<Arc<Memory>>,
    sizes: WorkSizes,
}

impl Dispatch {
    /// `None` if an argument is not set, and may be later.
    fn make_step(&mut self, queue: &core::Queue, may_defer: bool) -> Result<Option<Step>> {
        let request = self.sizes.request();
        self.memory = self.kernel.memory();
        if may_defer && self.kernel.lacks_arguments() {
            // The range can still be checked.
            self.kernel.suggest_block(queue, &request)?;
            return Ok(None);
        }
        Step::new(self.kernel.launch(queue, &request)?).map(Some)
    }

    fn update_kernel(&mut self, config: &MutableDispatchConfig) -> Result<()> {
        let args = config.arg_list;
        for arg in args.optional_list(config.num_args, "arguments")? {
            kernel::set_arg(&self.kernel, arg.key, arg.size, arg.value)?;
        }
        let svm_args = config.arg_svm_list;
        for arg in svm_args.optional_list(config.num_svm_args, "SVM arguments")? {
            kernel::set_arg_svm_pointer(&self.kernel, arg.key, arg.value)?;
        }
        let exec_infos = config.exec_info_list;
        for info in exec_infos.optional_list(config.num_exec_infos, "execution information")? {
            kernel::set_exec_info(&self.kernel, info.key, info.size, info.value)?;
        }
        Ok(())
    }

    fn update_sizes(&mut self, config: &MutableDispatchConfig) -> Result<()> {
        let old = self.sizes;
        let work_dim = old.work_dim;
        ensure!(
            [0, work_dim].contains(&(config.work_dim as usize)),
            InvalidOperation,
            "the command was recorded with {work_dim} dimensions, not {}",
            config.work_dim
        );
        let global = config.global_work_size.sizes(work_dim, 1);
        self.sizes = WorkSizes {
            work_dim,
            offset: config.global_work_offset.sizes(work_dim, 0).or(old.offset),
            global: global.unwrap_or(old.global),
            local: config.local_work_size.sizes(work_dim, 1).or(old.local),
        };
        ensure!(
            self.sizes.is_uniform() == old.is_uniform(),
            InvalidOperation,
            "the new sizes change whether the local size divides the global size"
        );
        Ok(())
    }
}

/// A recorded launch. Its command buffer owns it, and the application has no reference of its own.
pub(super) struct MutableCommand {
    command_buffer: Weak<Handle<CommandBuffer>>,
    /// The launch's place in the recording.
    pub index: usize,
    /// The application's kernel.
    kernel: Held<Kernel>,
    properties: Properties<cl_command_properties_khr>,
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
    /// Returns the launch's first step too, unless that has to wait for an argument.
    pub fn new(
        command_buffer: &Held<CommandBuffer>,
        properties: In<cl_command_properties_khr>,
        kernel: &Held<Kernel>,
        sizes: WorkSizes,
    ) -> Result<(Self, Option<Step>)> {
        const KNOWN: &[BitField] = &[
            BitField {
                key: CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR,
                valid_bits: UPDATABLE,
            },
            BitField {
                key: CL_MUTABLE_DISPATCH_ASSERTS_KHR,
                valid_bits: ASSERTS,
            },
        ];
        let properties = Properties::read_bit_fields(properties, KNOWN)?;
        let updatable = properties
            .get(CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR)
            .unwrap_or(UPDATABLE);
        let own_asserts = properties.get(CL_MUTABLE_DISPATCH_ASSERTS_KHR);
        let asserts = own_asserts.unwrap_or(0) | command_buffer.asserts();
        ensure!(
            asserts == 0 || sizes.local.is_some(),
            InvalidValue,
            "a promise of no more work-groups needs a local size"
        );

        let mut dispatch = Dispatch {
            kernel: kernel.core.clone(),
            memory: Vec::new(),
            sizes,
        };
        let may_defer =
            command_buffer.is_mutable() && updatable & CL_MUTABLE_DISPATCH_ARGUMENTS_KHR != 0;
        let step = dispatch.make_step(&command_buffer.queue.core, may_defer)?;
        let launch = Self {
            command_buffer: Arc::downgrade(command_buffer),
            index: 0,
            kernel: kernel.clone(),
            properties,
            updatable,
            dispatch: Mutex::new(dispatch),
        };
        Ok((launch, step))
    }

    fn check_updatable(&self, config: &MutableDispatchConfig) -> Result<()> {
        let check = |field: cl_mutable_dispatch_fields_khr, what: &str| {
            ensure!(
                self.updatable & field != 0,
                InvalidOperation,
                "the command's {what} cannot be changed"
            );
            Ok(())
        };
        if config.num_args != 0 || config.num_svm_args != 0 {
            check(CL_MUTABLE_DISPATCH_ARGUMENTS_KHR, "arguments")?;
        }
        if config.num_exec_infos != 0 {
            check(CL_MUTABLE_DISPATCH_EXEC_INFO_KHR, "execution information")?;
        }
        if !config.global_work_offset.is_null() {
            check(CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR, "offset")?;
        }
        if !config.global_work_size.is_null() {
            check(CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR, "global size")?;
        }
        if !config.local_work_size.is_null() {
            check(CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR, "local size")?;
        }
        Ok(())
    }
}

/// A change to one launch that has been checked, and has yet to take effect.
struct Update<'call> {
    launch: Ref<'call, MutableCommand>,
    dispatch: Dispatch,
    step: Option<Step>,
}

impl<'call> Update<'call> {
    /// `earlier` are the updates of the same call, which this one builds on.
    fn new(
        command_buffer: &Held<CommandBuffer>,
        config: &MutableDispatchConfig<'call>,
        earlier: &[Self],
    ) -> Result<Self> {
        let launch = config.command.check::<MutableCommand>()?;
        ensure!(
            launch.command_buffer.as_ptr() == Arc::as_ptr(command_buffer),
            InvalidMutableCommand,
            "{:?} is a command of another command buffer",
            launch.raw()
        );
        launch.check_updatable(config)?;

        let is_same_launch = |update: &&Self| update.launch.index == launch.index;
        let mut dispatch = match earlier.iter().rfind(is_same_launch) {
            Some(update) => update.dispatch.clone(),
            None => launch.dispatch.locked().clone(),
        };
        dispatch.update_kernel(config)?;
        dispatch.update_sizes(config)?;
        let step = dispatch.make_step(&command_buffer.queue.core, true)?;
        Ok(Self {
            launch,
            dispatch,
            step,
        })
    }
}

fn clUpdateMutableCommandsKHR(
    command_buffer: &Held<CommandBuffer>,
    num_configs: cl_uint,
    config_types: In<cl_command_buffer_update_type_khr>,
    configs: Out<*const c_void>,
) -> Result<()> {
    // These two end up with what was replaced. They are declared before the lock so as to be
    // dropped after it, since that may run the application's destructor callbacks.
    let mut updates = Vec::new();
    let mut replaced_steps = Vec::new();
    let mut state = command_buffer.state.locked();
    state.recording.check_finalized()?;
    ensure!(
        command_buffer.is_mutable(),
        InvalidOperation,
        "the command buffer was not created to be mutable"
    );

    let config_types = config_types.optional_list(num_configs, "types")?;
    let configs = configs.as_input().optional_list(num_configs, "configs")?;
    for (config_type, config) in config_types.zip(configs) {
        ensure!(
            config_type == CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR,
            InvalidValue,
            "{config_type} is not a type of config"
        );
        let Some(config) = config.cast::<cl_mutable_dispatch_config_khr>().read() else {
            bail!(InvalidValue, "a config is null")
        };
        let update = Update::new(command_buffer, &config, &updates)?;
        updates.push(update);
    }

    // All of them were valid, so now they take effect.
    for update in &mut updates {
        std::mem::swap(&mut *update.launch.dispatch.locked(), &mut update.dispatch);
        if let Some(step) = update.step.take() {
            replaced_steps.push(state.recording.replace(update.launch.index, step));
        }
    }
    Ok(())
}

fn clGetMutableCommandInfoKHR(
    command: Ref<MutableCommand>,
    param_name: cl_mutable_command_info_khr,
    param_value_size: usize,
    param_value: Out<c_void>,
    param_value_size_ret: Out<usize>,
) -> Result<()> {
    let Some(command_buffer) = command.command_buffer.upgrade() else {
        bail!(
            InvalidMutableCommand,
            "the command's command buffer has been released"
        );
    };
    let sizes = command.dispatch.locked().sizes;
    let list = |values: [usize; 3]| Answer::list(&values[..sizes.work_dim]);
    let answer = match param_name {
        CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => Answer::handle(command_buffer.raw()),
        CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => Answer::handle(command_buffer.queue.raw()),
        CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR => Answer::uint(CL_COMMAND_NDRANGE_KERNEL),
        CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR => command.properties.answer(),
        CL_MUTABLE_DISPATCH_DIMENSIONS_KHR => Answer::uint(sizes.work_dim as u32),
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR => list(sizes.offset.unwrap_or_default()),
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR => list(sizes.global),
        CL_MUTABLE_DISPATCH_KERNEL_KHR => Answer::handle(command.kernel.raw()),
        CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR => list(sizes.local.unwrap_or_default()),
        _ => return Err(unknown_query(param_name)),
    };
    answer.reply(param_value_size, param_value, param_value_size_ret)
}
