package sitefile

import (
	"cmp"
	"os"
	"path/filepath"
)

// SystemPath gives the path of a file under /etc, or under IBTALLY_ETC if that is set.
func SystemPath(relative string) string {
	return filepath.Join(cmp.Or(os.Getenv("IBTALLY_ETC"), "/etc"), relative)
}
