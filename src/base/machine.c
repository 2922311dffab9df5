#include "base/machine.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/launcher.h"
#include "base/text.h"

bool pl_cycle_counter_is_steady(void)
{
    char source[32];
    pl_read_small_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
                       sizeof source);
    return pl_equal(source, "tsc\n");
}

bool pl_is_mappable(const char *directory)
{
    struct statfs system;
    return statfs(directory, &system) == 0 &&
           (system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC ||
            system.f_type == TMPFS_MAGIC || system.f_type == OVERLAYFS_SUPER_MAGIC);
}
