/* Preloaded ahead of Mesa's drm-shim, to answer the few ioctls of compute that drm-shim lacks. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>
#include <sys/eventfd.h>

/* sys/ioctl.h declares it with an ellipsis. */
#define ioctl variadic_ioctl

#include "drm-uapi/msm_drm.h"
#include "drm-uapi/radeon_drm.h"
#include "drm-uapi/v3d_drm.h"
#undef ioctl

int
ioctl(int fd, unsigned long request, void *data)
{
   switch (request) {
   case DRM_IOCTL_RADEON_GEM_BUSY:
   case DRM_IOCTL_V3D_SUBMIT_CSD:
      return 0;
   case DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD:
      /* To poll(), this is a sync file that has signalled. */
      ((struct drm_syncobj_handle *)data)->fd = eventfd(1, EFD_CLOEXEC);
      return 0;
   case DRM_IOWR(DRM_COMMAND_BASE + DRM_MSM_SUBMITQUEUE_QUERY, struct drm_msm_submitqueue_query): {
      /* The queue's count of faults. Anything but 0 would mean a lost device. */
      const struct drm_msm_submitqueue_query *query = data;
      memset((void *)(uintptr_t)query->data, 0, query->len);
      return 0;
   }
   default:
      return ((typeof(ioctl) *)dlsym(RTLD_NEXT, "ioctl"))(fd, request, data);
   }
}
