/* Random streams of commands over several queues and devices, against a sequential model.
 *
 * Each command waits for the last one that wrote what it uses, for the readers of what it writes,
 * and for a few others. So every order that the events allow gives the sequential result.
 *
 * STREAMS says how many streams to run, and FIRST_STREAM the seed of the first.
 */
#include "harness.h"

RUN_ON("llvmpipe", "zink", "zink,llvmpipe")
RUN_AS("validated", "zink,llvmpipe", "TREFOIL_LAYERS=validate", "STREAMS=20")
RUN_AS("unsynchronized", "zink,llvmpipe", "TREFOIL_LAYERS=fault",
       "TREFOIL_FAULT=imitate=unsynchronized_maps")
RUN_AS("discarding", "llvmpipe", "TREFOIL_LAYERS=fault", "TREFOIL_FAULT=imitate=discarding_maps")
RUN_AS("discrete", "llvmpipe", "TREFOIL_LAYERS=fault",
       "TREFOIL_FAULT=imitate=unsynchronized_maps,imitate=discarding_maps,hide=uma")

/* Every object is 32 rows of 16 dwords. A buffer's two halves are sub-buffers too. */
enum { WIDTH = 16, HEIGHT = 32, DWORDS = WIDTH * HEIGHT, HALF = DWORDS / 2 };
enum { BUFFERS = 4, IMAGES = 2, OBJECTS = BUFFERS + IMAGES, QUEUES = 4, COMMANDS = 60, GATES = 4 };
/* A command has two events if it is a map and its unmap, and each object starts with one. */
enum { EVENTS = 2 * COMMANDS + OBJECTS };

static const char source[] = SOURCE(
   kernel void set(global uint *to, uint seed) {
      to[get_global_id(0)] = seed + get_global_id(0);
   }
   kernel void stir(global uint *to, global const uint *from, uint seed) {
      size_t i = get_global_id(0);
      to[i] = to[i] * 31 + from[i] + seed;
   }
   kernel void paint(write_only image2d_t to, global const uint *from, uint seed) {
      int i = get_global_id(0);
      write_imageui(to, (int2)(i % 16, i / 16), from[i] + seed);
   }
   kernel void look(global uint *to, read_only image2d_t from, uint seed) {
      int i = get_global_id(0);
      to[i] = read_imageui(from, (int2)(i % 16, i / 16)).x + seed;
   });

static cl_kernel set, stir, paint, look;
/* Two for each of the first and the last device. The second of each is out of order. */
static cl_command_queue queues[QUEUES];
static unsigned seed;
static cl_ulong random_state;

struct object {
   cl_mem whole, halves[2];
   cl_uint *host_pointer;
   cl_uint model[DWORDS];
};

/* A buffer, a sub-buffer or an image. */
struct view {
   cl_mem mem;
   cl_uint *model;
   size_t dwords;
   /* The halves of objects that it covers, a bit for each. */
   unsigned parts;
};

struct command {
   cl_event event;
   cl_command_queue queue;
   unsigned reads, writes;
   /* What the command reads or writes on the host, and what a read should leave there. */
   cl_uint host[DWORDS], expected[DWORDS];
};

static struct {
   struct object objects[OBJECTS];
   struct command commands[EVENTS];
   unsigned num_commands;
   /* The queues that this stream uses. */
   unsigned first_queue, num_queues;
   /* User events that hold commands back, so that they reach the driver together. */
   cl_event gates[GATES];
   cl_event waits[EVENTS + 1];
   cl_uint num_waits;
} stream;

static cl_uint
below(cl_uint bound)
{
   random_state = random_state * 6364136223846793005 + 1442695040888963407;
   return (random_state >> 33) % bound;
}

static cl_uint *
randomize(cl_uint *dwords)
{
   for (int i = 0; i < DWORDS; i++)
      dwords[i] = below(1u << 31);
   return dwords;
}

static void
compare(const char *what, unsigned index, const cl_uint *got, const cl_uint *expected, size_t count)
{
   for (size_t i = 0; i < count; i++) {
      if (got[i] != expected[i]) {
         FAIL("stream %u: dword %zu of %s %u is %#x, not %#x", seed, i, what, index, got[i],
              expected[i]);
      }
   }
}

static struct view
whole(unsigned index)
{
   struct object *object = &stream.objects[index];
   return (struct view){object->whole, object->model, DWORDS, 3u << 2 * index};
}

static struct view
any_buffer(void)
{
   const unsigned index = below(BUFFERS), half = below(4);
   struct object *object = &stream.objects[index];
   if (half >= 2)
      return whole(index);
   const unsigned part = 1u << (2 * index + half);
   return (struct view){object->halves[half], object->model + half * HALF, HALF, part};
}

static struct view
buffer_apart_from(struct view other)
{
   struct view view;
   do
      view = any_buffer();
   while (view.parts & other.parts);
   return view;
}

static struct view
any_image(void)
{
   return whole(BUFFERS + below(IMAGES));
}

static size_t
smaller(struct view a, struct view b)
{
   return a.dwords < b.dwords ? a.dwords : b.dwords;
}

static void
open_gates(void)
{
   for (cl_event *gate = stream.gates; gate < stream.gates + GATES; gate++) {
      if (*gate)
         OK(clSetUserEventStatus(*gate, CL_COMPLETE) | clReleaseEvent(*gate));
      *gate = NULL;
   }
}

/* Chooses a queue for a command, and makes its wait list. */
static struct command *
begin(unsigned reads, unsigned writes)
{
   struct command *command = &stream.commands[stream.num_commands];
   command->queue = queues[(stream.first_queue + below(stream.num_queues)) % QUEUES];
   command->reads = reads;
   command->writes = writes;
   memcpy(command->expected, randomize(command->host), sizeof(command->host));

   stream.num_waits = 0;
   for (int i = stream.num_commands++ - 1; i >= 0; i--) {
      const struct command *earlier = &stream.commands[i];
      const int conflicts = (earlier->writes & (reads | writes)) || (earlier->reads & writes);
      const int is_in_order = command->queue == queues[0] || command->queue == queues[2];
      const int is_ordered = is_in_order && earlier->queue == command->queue;
      if ((conflicts && !is_ordered) || !below(60))
         stream.waits[stream.num_waits++] = earlier->event;
      reads &= ~earlier->writes;
      writes &= ~earlier->writes;
   }
   if (!below(8)) {
      cl_event *gate = &stream.gates[below(GATES)];
      stream.waits[stream.num_waits++] = *gate = *gate ?: CREATE(clCreateUserEvent, context);
   }
   return command;
}

#define EVENTS_OF(command) stream.num_waits, stream.num_waits ? stream.waits : NULL, &command->event

/* A rectangle of dwords. In a buffer, its rows are `pitch` dwords apart. */
struct rect {
   size_t x, y, width, height, pitch;
};

#define BYTE_ORIGIN(rect) SIZES(4 * rect.x, rect.y, 0)
#define BYTE_REGION(rect) SIZES(4 * rect.width, rect.height, 1)
#define ORIGIN(rect) SIZES(rect.x, rect.y, 0)
#define REGION(rect) SIZES(rect.width, rect.height, 1)

static struct rect
any_rect(size_t dwords)
{
   struct rect rect = {.width = 1 + below(WIDTH), .pitch = WIDTH};
   rect.height = 1 + below(dwords / WIDTH);
   rect.x = below(WIDTH - rect.width + 1);
   rect.y = below(dwords / WIDTH - rect.height + 1);
   return rect;
}

/* One row, which is often all that there is. */
static struct rect
any_range(size_t dwords)
{
   const size_t width = below(3) ? 1 + below(dwords) : dwords;
   return (struct rect){.x = below(dwords - width + 1), .width = width, .height = 1};
}

/* The same shape from the first dword on, with no gaps. */
static struct rect
tight(struct rect rect)
{
   return (struct rect){.width = rect.width, .height = rect.height, .pitch = rect.width};
}

static cl_uint *
row(cl_uint *dwords, struct rect rect, size_t y)
{
   return dwords + (rect.y + y) * rect.pitch + rect.x;
}

static void
model_copy(cl_uint *to, struct rect to_rect, cl_uint *from, struct rect from_rect)
{
   for (size_t y = 0; y < to_rect.height; y++)
      memcpy(row(to, to_rect, y), row(from, from_rect, y), 4 * to_rect.width);
}

static void
model_stir(struct view to, struct view from, cl_uint value)
{
   for (size_t i = 0; i < smaller(to, from); i++)
      to.model[i] = to.model[i] * 31 + from.model[i] + value;
}

static cl_uint
set_arguments(cl_kernel k, struct view to, struct view from)
{
   const cl_uint value = below(1000);
   ARG(k, 0, to.mem);
   ARG(k, 1, from.mem);
   ARG(k, 2, value);
   return value;
}

static cl_uint
launch_on(cl_kernel k, struct view to, struct view from)
{
   struct command *command = begin(from.parts, to.parts);
   const cl_uint value = set_arguments(k, to, from);
   const size_t size = smaller(to, from);
   OK(clEnqueueNDRangeKernel(command->queue, k, 1, NULL, &size, NULL, EVENTS_OF(command)));
   return value;
}

static void
launch_on_buffers(void)
{
   const struct view to = any_buffer(), from = buffer_apart_from(to);
   model_stir(to, from, launch_on(stir, to, from));
}

static void
launch_on_image(void)
{
   const int paints = below(2);
   const struct view to = paints ? any_image() : any_buffer();
   const struct view from = paints ? any_buffer() : any_image();
   const cl_uint value = launch_on(paints ? paint : look, to, from);
   for (size_t i = 0; i < smaller(to, from); i++)
      to.model[i] = from.model[i] + value;
}

static void
fill_buffer(void)
{
   const struct view to = any_buffer();
   const size_t pattern = 1 << below(6);
   const struct rect range = any_range(to.dwords / pattern);
   struct command *command = begin(0, to.parts);
   OK(clEnqueueFillBuffer(command->queue, to.mem, command->host, 4 * pattern,
                          4 * pattern * range.x, 4 * pattern * range.width, EVENTS_OF(command)));
   for (size_t i = 0; i < pattern * range.width; i++)
      to.model[pattern * range.x + i] = command->host[i % pattern];
}

static void
copy_buffer(void)
{
   const struct view to = any_buffer(), from = buffer_apart_from(to);
   struct command *command = begin(from.parts, to.parts);
   if (below(2)) {
      const struct rect range = any_range(smaller(to, from));
      OK(clEnqueueCopyBuffer(command->queue, from.mem, to.mem, 0, 4 * range.x, 4 * range.width,
                             EVENTS_OF(command)));
      model_copy(to.model, range, from.model, tight(range));
   } else {
      const struct rect rect = any_rect(smaller(to, from));
      OK(clEnqueueCopyBufferRect(command->queue, from.mem, to.mem, BYTE_ORIGIN(rect),
                                 BYTE_ORIGIN(rect), BYTE_REGION(rect), 4 * WIDTH, 0, 4 * WIDTH, 0,
                                 EVENTS_OF(command)));
      model_copy(to.model, rect, from.model, rect);
   }
}

static void
write_buffer(void)
{
   const struct view to = any_buffer();
   struct command *command = begin(0, to.parts);
   if (below(2)) {
      const struct rect range = any_range(to.dwords);
      OK(clEnqueueWriteBuffer(command->queue, to.mem, CL_FALSE, 4 * range.x, 4 * range.width,
                              command->host, EVENTS_OF(command)));
      model_copy(to.model, range, command->host, tight(range));
   } else {
      const struct rect rect = any_rect(to.dwords), host = below(2) ? rect : tight(rect);
      OK(clEnqueueWriteBufferRect(command->queue, to.mem, CL_FALSE, BYTE_ORIGIN(rect),
                                  BYTE_ORIGIN(host), BYTE_REGION(rect), 4 * WIDTH, 0,
                                  4 * host.pitch, 0, command->host, EVENTS_OF(command)));
      model_copy(to.model, rect, command->host, host);
   }
}

static void
read_buffer(void)
{
   const struct view from = any_buffer();
   struct command *command = begin(from.parts, 0);
   if (below(2)) {
      const struct rect range = any_range(from.dwords);
      OK(clEnqueueReadBuffer(command->queue, from.mem, CL_FALSE, 4 * range.x, 4 * range.width,
                             command->host, EVENTS_OF(command)));
      model_copy(command->expected, tight(range), from.model, range);
   } else {
      const struct rect rect = any_rect(from.dwords), host = below(2) ? rect : tight(rect);
      OK(clEnqueueReadBufferRect(command->queue, from.mem, CL_FALSE, BYTE_ORIGIN(rect),
                                 BYTE_ORIGIN(host), BYTE_REGION(rect), 4 * WIDTH, 0,
                                 4 * host.pitch, 0, command->host, EVENTS_OF(command)));
      model_copy(command->expected, host, from.model, rect);
   }
}

static void
transfer_image(void)
{
   enum { FILL, WRITE, READ, FROM_BUFFER, TO_BUFFER, COPY, KINDS } kind = below(KINDS);
   const unsigned index = below(IMAGES);
   const struct view image = whole(BUFFERS + index), buffer = any_buffer();
   const struct view other = whole(BUFFERS + (index + 1) % IMAGES);
   const struct rect rect = any_rect(buffer.dwords);
   struct command *command;
   switch (kind) {
   case FILL:
      command = begin(0, image.parts);
      OK(clEnqueueFillImage(command->queue, image.mem, command->host, ORIGIN(rect), REGION(rect),
                            EVENTS_OF(command)));
      for (size_t i = 0; i < rect.width * rect.height; i++)
         row(image.model, rect, i / rect.width)[i % rect.width] = command->host[0];
      break;
   case WRITE:
      command = begin(0, image.parts);
      OK(clEnqueueWriteImage(command->queue, image.mem, CL_FALSE, ORIGIN(rect), REGION(rect), 0, 0,
                             command->host, EVENTS_OF(command)));
      model_copy(image.model, rect, command->host, tight(rect));
      break;
   case READ:
      command = begin(image.parts, 0);
      OK(clEnqueueReadImage(command->queue, image.mem, CL_FALSE, ORIGIN(rect), REGION(rect), 0, 0,
                            command->host, EVENTS_OF(command)));
      model_copy(command->expected, tight(rect), image.model, rect);
      break;
   case FROM_BUFFER:
      command = begin(buffer.parts, image.parts);
      OK(clEnqueueCopyBufferToImage(command->queue, buffer.mem, image.mem, 0, ORIGIN(rect),
                                    REGION(rect), EVENTS_OF(command)));
      model_copy(image.model, rect, buffer.model, tight(rect));
      break;
   case TO_BUFFER:
      command = begin(image.parts, buffer.parts);
      OK(clEnqueueCopyImageToBuffer(command->queue, image.mem, buffer.mem, ORIGIN(rect),
                                    REGION(rect), 0, EVENTS_OF(command)));
      model_copy(buffer.model, tight(rect), image.model, rect);
      break;
   default:
      command = begin(other.parts, image.parts);
      OK(clEnqueueCopyImage(command->queue, other.mem, image.mem, ORIGIN(rect), ORIGIN(rect),
                            REGION(rect), EVENTS_OF(command)));
      model_copy(image.model, rect, other.model, rect);
   }
}

/* The unmap may be another queue's. */
static void
map_and_unmap(void)
{
   const cl_map_flags choices[] = {CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION};
   const cl_map_flags flags = choices[below(3)];
   const int is_image = !below(4);
   const struct view view = is_image ? any_image() : any_buffer();
   const struct rect rect = is_image ? any_rect(DWORDS) : any_range(view.dwords);
   const unsigned writes = flags == CL_MAP_READ ? 0 : view.parts;

   struct command *map = begin(view.parts, writes);
   size_t pitch = 0;
   cl_uint *mapped;
   if (is_image) {
      mapped = CREATE(clEnqueueMapImage, map->queue, view.mem, CL_FALSE, flags, ORIGIN(rect),
                      REGION(rect), &pitch, NULL, EVENTS_OF(map));
   } else {
      mapped = CREATE(clEnqueueMapBuffer, map->queue, view.mem, CL_FALSE, flags, 4 * rect.x,
                      4 * rect.width, EVENTS_OF(map));
   }
   open_gates();
   OK(clWaitForEvents(1, &map->event));

   struct rect in_map = tight(rect);
   in_map.pitch = pitch / 4;
   for (size_t y = 0; y < rect.height && flags != CL_MAP_WRITE_INVALIDATE_REGION; y++) {
      compare("map", stream.num_commands - 1, row(mapped, in_map, y), row(view.model, rect, y),
              rect.width);
   }
   if (writes) {
      model_copy(mapped, in_map, map->host, tight(rect));
      model_copy(view.model, rect, map->host, tight(rect));
   }
   struct command *unmap = begin(view.parts, writes);
   OK(clEnqueueUnmapMemObject(unmap->queue, view.mem, mapped, EVENTS_OF(unmap)));
}

static void
migrate(void)
{
   const struct view view = below(3) ? any_buffer() : any_image();
   struct command *command = begin(view.parts, 0);
   OK(clEnqueueMigrateMemObjects(command->queue, 1, &view.mem, 0, EVENTS_OF(command)));
}

static void
marker_or_barrier(void)
{
   struct command *command = begin(0, 0);
   OK((below(2) ? clEnqueueMarkerWithWaitList
                : clEnqueueBarrierWithWaitList)(command->queue, EVENTS_OF(command)));
}

/* cl_khr_command_buffer 0.9.8, which the system's headers may predate. */
#define EXTENSION(name, result, ...)                                                              \
   ((result(*)(__VA_ARGS__))clGetExtensionFunctionAddressForPlatform(platform, name))
#define RECORD(name, ...)                                                                         \
   EXTENSION(name, cl_int, void *, void *, void *, __VA_ARGS__, cl_uint, void *, void *, void *)
#define create_recording                                                                          \
   EXTENSION("clCreateCommandBufferKHR", void *, cl_uint, cl_command_queue *, void *, cl_int *)
#define record_launch                                                                             \
   RECORD("clCommandNDRangeKernelKHR", cl_kernel, cl_uint, void *, const size_t *, void *)
#define record_fill RECORD("clCommandFillBufferKHR", cl_mem, void *, size_t, size_t, size_t)
#define record_copy RECORD("clCommandCopyBufferKHR", cl_mem, cl_mem, size_t, size_t, size_t)
#define record_barrier                                                                            \
   EXTENSION("clCommandBarrierWithWaitListKHR", cl_int, void *, void *, void *, cl_uint, void *,  \
             void *, void *)
#define finalize_recording EXTENSION("clFinalizeCommandBufferKHR", cl_int, void *)
#define enqueue_recording                                                                         \
   EXTENSION("clEnqueueCommandBufferKHR", cl_int, cl_uint, void *, void *, cl_uint, cl_event *,   \
             cl_event *)
#define release_recording EXTENSION("clReleaseCommandBufferKHR", cl_int, void *)
#define NO_POINTS 0, NULL, NULL, NULL

static void
run_command_buffer(void)
{
   const struct view a = any_buffer(), b = buffer_apart_from(a);
   const size_t size = smaller(a, b);
   struct command *command = begin(0, a.parts | b.parts);
   void *recording = CREATE(create_recording, 1, &command->queue, NULL);
   for (int steps = 1 + below(5); steps > 0; steps--) {
      const int is_to_a = below(2);
      const struct view to = is_to_a ? a : b, from = is_to_a ? b : a;
      const struct rect range = any_range(size);
      switch (below(4)) {
      case 0:
         OK(record_fill(recording, NULL, NULL, to.mem, command->host, 4, 4 * range.x,
                        4 * range.width, NO_POINTS));
         for (size_t i = 0; i < range.width; i++)
            to.model[range.x + i] = command->host[0];
         break;
      case 1:
         OK(record_copy(recording, NULL, NULL, from.mem, to.mem, 0, 4 * range.x, 4 * range.width,
                        NO_POINTS));
         model_copy(to.model, range, from.model, tight(range));
         break;
      default:
         model_stir(to, from, set_arguments(stir, to, from));
         OK(record_launch(recording, NULL, NULL, stir, 1, NULL, &size, NULL, NO_POINTS));
      }
      OK(record_barrier(recording, NULL, NULL, NO_POINTS));
   }
   OK(finalize_recording(recording));
   OK(enqueue_recording(0, NULL, recording, EVENTS_OF(command)));
   OK(release_recording(recording));
}

static void
flush_or_finish(void)
{
   cl_command_queue chosen = queues[below(QUEUES)];
   open_gates();
   OK(below(2) ? clFlush(chosen) : clFinish(chosen));
}

static void (*const KINDS_OF_COMMAND[])(void) = {
   launch_on_buffers, launch_on_buffers, launch_on_buffers, launch_on_buffers, launch_on_image,
   fill_buffer,       copy_buffer,       write_buffer,      write_buffer,      read_buffer,
   transfer_image,    transfer_image,    map_and_unmap,     migrate,           run_command_buffer,
   flush_or_finish,   marker_or_barrier,
};

static void
create_object(unsigned index)
{
   const cl_mem_flags choices[] = {CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR, 0,
                                   CL_MEM_ALLOC_HOST_PTR};
   const int is_image = index >= BUFFERS;
   const cl_mem_flags flags = choices[below(is_image ? 2 : 4)];
   const int has_contents = flags & (CL_MEM_COPY_HOST_PTR | CL_MEM_USE_HOST_PTR);
   struct object *object = &stream.objects[index];
   object->host_pointer = aligned_alloc(128, 4 * DWORDS);
   memcpy(object->model, randomize(object->host_pointer), 4 * DWORDS);
   void *contents = has_contents ? object->host_pointer : NULL;
   if (is_image) {
      const cl_image_desc desc = {
         .image_type = CL_MEM_OBJECT_IMAGE2D,
         .image_width = WIDTH,
         .image_height = HEIGHT,
      };
      const cl_image_format format = {CL_R, CL_UNSIGNED_INT32};
      object->whole = CREATE(clCreateImage, context, flags, &format, &desc, contents);
      return;
   }

   object->whole = CREATE(clCreateBuffer, context, flags, 4 * DWORDS, contents);
   for (int half = 0; half < 2; half++) {
      const cl_buffer_region region = {4 * HALF * half, 4 * HALF};
      object->halves[half] =
         CREATE(clCreateSubBuffer, object->whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region);
   }
   /* A kernel is the first to write it, which some drivers do not notice. */
   if (!has_contents) {
      struct command *command = begin(0, whole(index).parts);
      ARG(set, 0, object->whole);
      ARG(set, 1, command->host[0]);
      OK(clEnqueueNDRangeKernel(command->queue, set, 1, NULL, SIZES(DWORDS), NULL,
                                EVENTS_OF(command)));
      for (int i = 0; i < DWORDS; i++)
         object->model[i] = command->host[0] + i;
   }
}

static void
check_and_release_object(unsigned index)
{
   struct object *object = &stream.objects[index];
   cl_command_queue reader = queues[stream.first_queue];
   cl_uint got[DWORDS];
   if (index >= BUFFERS) {
      OK(clEnqueueReadImage(reader, object->whole, CL_TRUE, SIZES(0, 0, 0),
                            SIZES(WIDTH, HEIGHT, 1), 0, 0, got, NO_EVENTS));
   } else {
      OK(clEnqueueReadBuffer(reader, object->whole, CL_TRUE, 0, sizeof(got), got, NO_EVENTS));
      OK(clReleaseMemObject(object->halves[0]) | clReleaseMemObject(object->halves[1]));
   }
   compare("object", index, got, object->model, DWORDS);
   OK(clReleaseMemObject(object->whole));
   free(object->host_pointer);
}

static void
run_stream(void)
{
   random_state = seed * 0x9e3779b97f4a7c15;
   stream.num_commands = 0;
   stream.first_queue = below(QUEUES);
   stream.num_queues = 1 + below(QUEUES);
   for (unsigned i = 0; i < OBJECTS; i++)
      create_object(i);
   for (int i = 0; i < COMMANDS; i++)
      KINDS_OF_COMMAND[below(sizeof(KINDS_OF_COMMAND) / sizeof(*KINDS_OF_COMMAND))]();

   open_gates();
   for (unsigned i = 0; i < stream.num_commands; i++) {
      struct command *command = &stream.commands[i];
      OK(clWaitForEvents(1, &command->event) | clReleaseEvent(command->event));
      compare("command", i, command->host, command->expected, DWORDS);
   }
   for (unsigned i = 0; i < OBJECTS; i++)
      check_and_release_object(i);
}

static unsigned
variable(const char *name, unsigned otherwise)
{
   return getenv(name) ? (unsigned)atoi(getenv(name)) : otherwise;
}

CASE(they_match_a_sequential_model)
{
   cl_program program = build(source, "");
   set = CREATE(clCreateKernel, program, "set");
   stir = CREATE(clCreateKernel, program, "stir");
   paint = CREATE(clCreateKernel, program, "paint");
   look = CREATE(clCreateKernel, program, "look");
   for (int i = 0; i < QUEUES; i++) {
      cl_device_id device = i >= 2 && devices[1] ? devices[1] : devices[0];
      const cl_command_queue_properties order = i % 2 ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0;
      queues[i] = CREATE(clCreateCommandQueue, context, device, order);
   }

   const unsigned first = variable("FIRST_STREAM", 0);
   for (seed = first; seed < first + variable("STREAMS", 150); seed++)
      run_stream();
}
