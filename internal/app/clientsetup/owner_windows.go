package clientsetup

import "io/fs"

// copyOwner has nothing to do: a new file takes its folder's access rights.
func copyOwner(string, fs.FileInfo) {}
