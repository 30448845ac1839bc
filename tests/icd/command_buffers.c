/* cl_khr_command_buffer 0.9.8 and its mutable dispatch, which the system's headers may predate. */
#include "harness.h"

enum {
   FLAGS = 0x1293,
   SIMULTANEOUS_USE = 1,
   MUTABLE = 2,
   UPDATABLE_FIELDS = 0x12B1,
   GLOBAL_SIZE = 2,
   STATE = 0x1297,
   EXECUTABLE = 1,
   FINALIZED = 2,
   GLOBAL_WORK_SIZE = 0x12A6,
   INVALID_COMMAND_BUFFER = -1138,
   INVALID_SYNC_POINTS = -1139,
   INVALID_COMMAND = -1141,
};

struct arg {
   cl_uint index;
   size_t size;
   const void *value;
};

struct config {
   void *command;
   cl_uint num_args, num_svm_args, num_exec_infos, work_dim;
   const struct arg *args, *svm_args, *exec_infos;
   const size_t *offset, *global, *local;
};

#define EXTENSION(name, result, ...)                                                               \
   ((result(*)(__VA_ARGS__))clGetExtensionFunctionAddressForPlatform(platform, name))
#define RECORDS(name, ...)                                                                         \
   EXTENSION(name, cl_int, void *, void *, const cl_ulong *, __VA_ARGS__, cl_uint,                 \
             const cl_uint *, cl_uint *, void **)
#define create                                                                                     \
   EXTENSION("clCreateCommandBufferKHR", void *, cl_uint, cl_command_queue *, const cl_ulong *,    \
             cl_int *)
#define finalize EXTENSION("clFinalizeCommandBufferKHR", cl_int, void *)
#define release EXTENSION("clReleaseCommandBufferKHR", cl_int, void *)
#define enqueue                                                                                    \
   EXTENSION("clEnqueueCommandBufferKHR", cl_int, cl_uint, cl_command_queue *, void *, cl_uint,    \
             cl_event *, cl_event *)
#define buffer_info                                                                                \
   EXTENSION("clGetCommandBufferInfoKHR", cl_int, void *, cl_uint, size_t, void *, size_t *)
#define command_info                                                                               \
   EXTENSION("clGetMutableCommandInfoKHR", cl_int, void *, cl_uint, size_t, void *, size_t *)
#define update_all                                                                                 \
   EXTENSION("clUpdateMutableCommandsKHR", cl_int, void *, cl_uint, const cl_uint *,               \
             const struct config **)
#define record_launch                                                                              \
   RECORDS("clCommandNDRangeKernelKHR", cl_kernel, cl_uint, const size_t *, const size_t *,        \
           const size_t *)
#define record_fill RECORDS("clCommandFillBufferKHR", cl_mem, const void *, size_t, size_t, size_t)
#define record_copy RECORDS("clCommandCopyBufferKHR", cl_mem, cl_mem, size_t, size_t, size_t)
#define record_upload                                                                              \
   RECORDS("clCommandCopyBufferToImageKHR", cl_mem, cl_mem, size_t, const size_t *, const size_t *)
#define record_download                                                                            \
   RECORDS("clCommandCopyImageToBufferKHR", cl_mem, cl_mem, const size_t *, const size_t *, size_t)
#define record_copy_image                                                                          \
   RECORDS("clCommandCopyImageKHR", cl_mem, cl_mem, const size_t *, const size_t *, const size_t *)
#define record_fill_image                                                                          \
   RECORDS("clCommandFillImageKHR", cl_mem, const void *, const size_t *, const size_t *)
#define record_copy_rect                                                                           \
   RECORDS("clCommandCopyBufferRectKHR", cl_mem, cl_mem, const size_t *, const size_t *,           \
           const size_t *, size_t, size_t, size_t, size_t)
#define record_svm_copy RECORDS("clCommandSVMMemcpyKHR", void *, const void *, size_t)
#define record_svm_fill RECORDS("clCommandSVMMemFillKHR", void *, const void *, size_t, size_t)
#define record_barrier                                                                             \
   EXTENSION("clCommandBarrierWithWaitListKHR", cl_int, void *, void *, const cl_ulong *, cl_uint, \
             const cl_uint *, cl_uint *, void **)
#define NO_POINTS 0, NULL, NULL

static const char adds[] = "kernel void k(global int *o, int n) { atomic_add(o, n); }";

static void *
new_buffer(cl_ulong flags)
{
   return CREATE(create, 1, &queue, ((const cl_ulong[]){FLAGS, flags, 0}));
}

static cl_int
update(void *buffer, struct config config)
{
   return update_all(buffer, 1, (const cl_uint[]){0}, (const struct config *[]){&config});
}

CASE(commands_run_in_order_each_time_with_the_values_they_were_recorded_with)
{
   cl_kernel k = kernel(adds);
   cl_mem sum = zeroed(4);
   cl_mem copy = zeroed(4);
   cl_mem total = zeroed(4);
   void *buffer = new_buffer(0);
   int pattern = 100;
   cl_uint filled, added;
   OK(record_fill(buffer, NULL, NULL, sum, &pattern, 4, 0, 4, 0, NULL, &filled, NULL));
   ARG(k, 0, sum);
   ARG(k, 1, 2);
   OK(record_launch(buffer, NULL, NULL, k, 1, NULL, SIZES(8), NULL, 1, &filled, &added, NULL));
   OK(record_copy(buffer, NULL, NULL, sum, copy, 0, 0, 4, 1, &added, NULL, NULL));
   ARG(k, 0, total);
   OK(record_launch(buffer, NULL, NULL, k, 1, NULL, SIZES(1), NULL, NO_POINTS, NULL));
   OK(finalize(buffer));

   pattern = 0;
   ARG(k, 1, 999);
   OK(clReleaseKernel(k));
   OK(clReleaseMemObject(sum));
   cl_command_queue other = CREATE(clCreateCommandQueue, context, devices[0], 0);
   cl_event first;
   OK(enqueue(1, &other, buffer, 0, NULL, &first));
   OK(enqueue(0, NULL, buffer, 1, &first, NULL));
   OK(enqueue(0, NULL, buffer, NO_EVENTS));
   OK(release(buffer));
   EQ(read_int(copy, 0), 116);
   EQ(read_int(total, 0), 6);
}

CASE(mistakes_are_refused_when_they_are_recorded)
{
   cl_kernel k = kernel(adds);
   cl_mem memory = zeroed(8);
   void *buffer = new_buffer(0);
   void *command;
   EQ(record_copy(buffer, NULL, NULL, memory, memory, 0, 6, 4, NO_POINTS, NULL), CL_INVALID_VALUE);
   HAS(reason, "clCommandCopyBufferKHR: 4 bytes at offset 6 do not fit");
   EQ(record_copy(buffer, NULL, NULL, memory, memory, 0, 4, 4, 1, (cl_uint[]){1}, NULL, NULL),
      INVALID_SYNC_POINTS);
   EQ(record_launch(buffer, NULL, NULL, k, 1, NULL, SIZES(1), NULL, NO_POINTS, NULL),
      CL_INVALID_KERNEL_ARGS);
   EQ(finalize(memory), INVALID_COMMAND_BUFFER);
   EQ(enqueue(0, NULL, buffer, NO_EVENTS), CL_INVALID_OPERATION);

   ARG(k, 0, memory);
   ARG(k, 1, 1);
   OK(record_launch(buffer, NULL, NULL, k, 1, NULL, SIZES(1), NULL, NO_POINTS, &command));
   OK(finalize(buffer));
   EQ(record_copy(buffer, NULL, NULL, memory, memory, 0, 4, 4, NO_POINTS, NULL),
      CL_INVALID_OPERATION);
   EQ(update(buffer, (struct config){command, .global = SIZES(2)}), CL_INVALID_OPERATION);
   OK(enqueue(0, NULL, buffer, NO_EVENTS));
   EQ(read_int(memory, 0), 1);
}

CASE(an_update_leaves_earlier_enqueues_as_they_were)
{
   cl_kernel k = kernel(adds);
   cl_mem sum = zeroed(4);
   void *buffer = new_buffer(MUTABLE | SIMULTANEOUS_USE);
   void *command;
   ARG(k, 0, sum);
   ARG(k, 1, 1);
   OK(record_launch(buffer, NULL, NULL, k, 1, NULL, SIZES(3), NULL, NO_POINTS, &command));
   OK(finalize(buffer));

   cl_event gate = CREATE(clCreateUserEvent, context);
   OK(enqueue(0, NULL, buffer, 1, &gate, NULL));
   OK(update(buffer, (struct config){command, 1, .args = &(struct arg){1, 4, &(int){100}},
                                     .global = SIZES(5)}));
   OK(enqueue(0, NULL, buffer, NO_EVENTS));
   OK(clSetUserEventStatus(gate, CL_COMPLETE));
   EQ(read_int(sum, 0), 503);
   EQ(INFO(size_t, command_info, command, GLOBAL_WORK_SIZE), 5);
}

CASE(updates_take_effect_together_or_not_at_all)
{
   cl_kernel k = kernel(adds);
   cl_mem sum = zeroed(4);
   void *buffer = new_buffer(MUTABLE);
   void *another = new_buffer(MUTABLE);
   void *command;
   void *foreign;
   ARG(k, 0, sum);
   ARG(k, 1, 1);
   OK(record_launch(buffer, NULL, (cl_ulong[]){UPDATABLE_FIELDS, GLOBAL_SIZE, 0}, k, 1, NULL,
                    SIZES(4), SIZES(2), NO_POINTS, &command));
   OK(record_launch(another, NULL, NULL, k, 1, NULL, SIZES(1), NULL, NO_POINTS, &foreign));
   OK(finalize(buffer));

   const struct config *configs[] = {&(struct config){command, .global = SIZES(8)},
                                     &(struct config){command, .global = SIZES(7)}};
   EQ(update_all(buffer, 2, (cl_uint[]){0, 0}, configs), CL_INVALID_OPERATION);
   EQ(update(buffer, (struct config){command, .local = SIZES(4)}), CL_INVALID_OPERATION);
   EQ(update(buffer, (struct config){foreign, .global = SIZES(2)}), INVALID_COMMAND);
   OK(enqueue(0, NULL, buffer, NO_EVENTS));
   EQ(read_int(sum, 0), 4);
}

CASE(an_argument_may_be_set_after_finalizing)
{
   cl_kernel k = kernel("kernel void k(global int *o, global int *from) { *o = *from; }");
   cl_mem from = CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 4, &(int){42});
   cl_mem to = zeroed(4);
   void *buffer = new_buffer(MUTABLE);
   void *command;
   ARG(k, 1, from);
   OK(record_launch(buffer, NULL, NULL, k, 1, NULL, SIZES(1), NULL, NO_POINTS, &command));
   OK(finalize(buffer));
   OK(clReleaseMemObject(from));
   EQ(INFO(cl_uint, buffer_info, buffer, STATE), FINALIZED);
   EQ(enqueue(0, NULL, buffer, NO_EVENTS), CL_INVALID_OPERATION);

   OK(update(buffer, (struct config){command, 1, .args = &(struct arg){0, sizeof(to), &to}}));
   EQ(INFO(cl_uint, buffer_info, buffer, STATE), EXECUTABLE);
   OK(enqueue(0, NULL, buffer, NO_EVENTS));
   EQ(read_int(to, 0), 42);
}

/* Between a buffer and an image, a copy goes through the host and ends the batch. */
CASE(a_launch_that_follows_a_wait_is_submitted)
{
   cl_kernel k = kernel(adds);
   cl_mem sum = zeroed(4);
   cl_mem pixel = zeroed(4);
   const cl_image_desc desc = {
      .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 1, .image_height = 1};
   cl_mem image =
      CREATE(clCreateImage, context, 0, &(cl_image_format){CL_R, CL_SIGNED_INT32}, &desc, NULL);
   void *buffer = new_buffer(0);
   ARG(k, 0, sum);
   ARG(k, 1, 5);
   OK(record_upload(buffer, NULL, NULL, pixel, image, 0, SIZES(0, 0, 0), SIZES(1, 1, 1), NO_POINTS,
                    NULL));
   OK(record_launch(buffer, NULL, NULL, k, 1, NULL, SIZES(1), NULL, NO_POINTS, NULL));
   OK(finalize(buffer));
   OK(enqueue(0, NULL, buffer, NO_EVENTS));
   OK(clFinish(queue));
   queue = CREATE(clCreateCommandQueue, context, devices[0], 0);
   EQ(read_int(sum, 0), 5);
}

CASE(a_command_buffer_that_takes_several_batches_is_over_before_its_result_is_read)
{
   cl_kernel k = kernel(adds);
   cl_mem sum = zeroed(4);
   void *buffer = new_buffer(0);
   ARG(k, 0, sum);
   ARG(k, 1, 1);
   for (int i = 0; i < 9000; i++)
      OK(record_launch(buffer, NULL, NULL, k, 1, NULL, SIZES(1), NULL, NO_POINTS, NULL));
   OK(finalize(buffer));
   int result;
   cl_event gate = CREATE(clCreateUserEvent, context);
   OK(enqueue(0, NULL, buffer, 1, &gate, NULL));
   OK(clEnqueueReadBuffer(queue, sum, CL_FALSE, 0, 4, &result, NO_EVENTS));
   OK(clSetUserEventStatus(gate, CL_COMPLETE));
   OK(clFinish(queue));
   EQ(result, 9000);
}

CASE(a_rectangle_is_copied_with_each_side_s_pitches)
{
   int from[2][3][4];
   int to[3][2][3];
   for (int i = 0; i < 24; i++)
      from[i / 12][i / 4 % 3][i % 4] = i + 1;
   cl_mem src = CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof(from), from);
   cl_mem dst = zeroed(sizeof(to));
   void *buffer = new_buffer(0);
   OK(record_copy_rect(buffer, NULL, NULL, src, dst, SIZES(8, 1, 0), SIZES(4, 0, 1), SIZES(8, 2, 2),
                       sizeof(**from), sizeof(*from), sizeof(**to), sizeof(*to), NO_POINTS, NULL));
   OK(finalize(buffer));
   EQ(read_int(dst, 7), 0);

   OK(enqueue(0, NULL, buffer, NO_EVENTS));
   OK(clEnqueueReadBuffer(queue, dst, CL_TRUE, 0, sizeof(to), to, NO_EVENTS));
   for (int z = 0; z < 3; z++) {
      for (int y = 0; y < 2; y++) {
         for (int x = 0; x < 3; x++)
            EQ(to[z][y][x], z && x ? from[z - 1][y + 1][x + 1] : 0);
      }
   }
}

CASE(images_are_filled_copied_and_read_back)
{
   const cl_image_format format = {CL_R, CL_SIGNED_INT32};
   int pixels[2][3] = {{1, 2, 3}, {4, 5, 6}};
   cl_mem src = CREATE(clCreateImage2D, context, CL_MEM_COPY_HOST_PTR, &format, 3, 2, 0, pixels);
   cl_mem dst = CREATE(clCreateImage2D, context, CL_MEM_COPY_HOST_PTR, &format, 3, 2, 0, pixels);
   cl_mem out = zeroed(5 * sizeof(int));
   void *buffer = new_buffer(0);
   int color[4] = {9};
   cl_uint filled, barrier;
   OK(record_fill_image(buffer, NULL, NULL, src, color, SIZES(1, 0, 0), SIZES(1, 2, 1), 0, NULL,
                        &filled, NULL));
   OK(record_barrier(buffer, NULL, NULL, 1, &filled, &barrier, NULL));
   CHECK(barrier != filled);
   OK(record_copy_image(buffer, NULL, NULL, src, dst, SIZES(0, 1, 0), SIZES(1, 0, 0),
                        SIZES(2, 1, 1), 1, &barrier, NULL, NULL));
   OK(record_barrier(buffer, NULL, NULL, NO_POINTS, NULL));
   OK(record_download(buffer, NULL, NULL, dst, out, SIZES(1, 0, 0), SIZES(2, 2, 1), sizeof(int),
                      NO_POINTS, NULL));
   EQ(record_barrier(buffer, NULL, NULL, 1, (cl_uint[]){99}, NULL, NULL), INVALID_SYNC_POINTS);
   EQ(record_fill_image(buffer, NULL, NULL, out, color, SIZES(0, 0, 0), SIZES(1, 1, 1), NO_POINTS,
                        NULL),
      CL_INVALID_MEM_OBJECT);
   OK(finalize(buffer));

   color[0] = -1;
   OK(enqueue(0, NULL, buffer, NO_EVENTS));
   const int expected[] = {0, 4, 9, 5, 6};
   for (int i = 0; i < 5; i++)
      EQ(read_int(out, i), expected[i]);
}

CASE(svm_is_filled_and_copied_when_the_commands_run)
{
   static int host[4];
   void *buffer = new_buffer(0);
   OK(record_svm_fill(buffer, NULL, NULL, host, &(int){1}, 4, 16, NO_POINTS, NULL));

   int *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 16, 0);
   OK(record_svm_fill(buffer, NULL, NULL, shared, &(int){7}, 4, 8, NO_POINTS, NULL));
   OK(record_svm_copy(buffer, NULL, NULL, host, shared + 1, 8, NO_POINTS, NULL));
   EQ(record_svm_copy(buffer, NULL, NULL, shared, shared + 1, 8, NO_POINTS, NULL),
      CL_MEM_COPY_OVERLAP);
   EQ(record_svm_fill(buffer, NULL, NULL, shared, &(int){7}, 4, 20, NO_POINTS, NULL),
      CL_INVALID_VALUE);
   OK(finalize(buffer));
   EQ(host[0], 0);

   shared[2] = 8;
   OK(enqueue(0, NULL, buffer, NO_EVENTS));
   OK(clFinish(queue));
   CHECK(host[0] == 7 && host[1] == 8 && host[2] == 1);
}

CASE(an_update_keeps_the_dimensions_and_the_uniformity)
{
   cl_kernel k = kernel(adds);
   cl_mem sum = zeroed(4);
   void *buffer = new_buffer(MUTABLE);
   void *command;
   ARG(k, 0, sum);
   ARG(k, 1, 1);
   OK(record_launch(buffer, NULL, NULL, k, 2, NULL, SIZES(4, 3), SIZES(2, 3), NO_POINTS, &command));
   OK(finalize(buffer));

   EQ(update(buffer, (struct config){command, .work_dim = 1}), CL_INVALID_OPERATION);
   EQ(update(buffer, (struct config){command, .global = SIZES(5, 3)}), CL_INVALID_OPERATION);
   EQ(update(buffer, (struct config){command, .local = SIZES(2, 2)}), CL_INVALID_OPERATION);
   OK(update(buffer, (struct config){command, .work_dim = 2, .global = SIZES(6, 3)}));
   OK(enqueue(0, NULL, buffer, NO_EVENTS));
   EQ(read_int(sum, 0), 18);
}

ALSO_AS("two_devices", "zink,llvmpipe")
CASE(indirect_access_reaches_an_allocation_that_is_made_after_recording)
{
   cl_kernel k = kernel("kernel void k(global ulong *o) { *o = *(global int *)*o; }");
   cl_mem table = zeroed(8);
   ARG(k, 0, table);
   OK(clSetKernelExecInfo(k, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, sizeof(cl_bool),
                          &(cl_bool){CL_TRUE}));
   void *buffer = new_buffer(0);
   OK(record_launch(buffer, NULL, NULL, k, 1, NULL, SIZES(1), NULL, NO_POINTS, NULL));
   OK(finalize(buffer));

   cl_command_queue other = CREATE(clCreateCommandQueue, context, devices[1] ?: devices[0], 0);
   for (int value = 7; value < 9; value++) {
      void *late = CREATE(FUNCTION(clDeviceMemAllocINTEL), context, devices[0], NULL, 4, 0);
      OK(FUNCTION(clEnqueueMemcpyINTEL)(other, CL_TRUE, late, &value, 4, NO_EVENTS));
      OK(clEnqueueWriteBuffer(queue, table, CL_TRUE, 0, 8, &(cl_ulong){(uintptr_t)late}, NO_EVENTS));
      OK(enqueue(0, NULL, buffer, NO_EVENTS));
      EQ(read_int(table, 0), value);
   }
}
