package corpus

import "strings"

// ReadFiles returns the files of a source whose paths keep accepts, from its clone.
func ReadFiles(clones string, source Source, keep func(path string) bool) (map[string]string, error) {
	c, err := findClone(clones, source)
	if err != nil {
		return nil, err
	}
	paths, err := c.git("ls-tree", "-r", "-z", "--name-only", source.Commit)
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for path := range strings.SplitSeq(paths, "\x00") {
		if !keep(path) {
			continue
		}
		if files[path], err = c.git("cat-file", "blob", source.Commit+":"+path); err != nil {
			return nil, err
		}
	}
	return files, nil
}
