package memory

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// noLimit is below the number by which cgroup v1 says that there is no limit.
const noLimit = 1 << 60

// containerLimit returns the lowest memory limit of the process's cgroup and
// its ancestors, or 0. A container may see its own group as the root.
func containerLimit(root fs.FS) (lowest int64) {
	groups, _ := fs.ReadFile(root, "proc/self/cgroup") // only Linux has it
	for line := range strings.Lines(string(groups)) {
		_, entry, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(entry, ":")
		mount, file := "sys/fs/cgroup", "memory.max"
		if slices.Contains(strings.Split(controllers, ","), "memory") {
			mount, file = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
		} else if controllers != "" {
			continue
		}
		for dir := path.Join(mount, path.Join("/", group)); strings.HasPrefix(dir, mount); dir = path.Dir(dir) {
			text, _ := fs.ReadFile(root, path.Join(dir, file)) // a missing file sets no limit, like "max"
			limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
			if err == nil && limit < noLimit && (lowest == 0 || limit < lowest) {
				lowest = limit
			}
		}
	}
	return lowest
}
