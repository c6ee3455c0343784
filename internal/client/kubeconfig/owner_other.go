//go:build !unix

package kubeconfig

import (
	"io/fs"
	"os"
)

func keepOwner(*os.File, fs.FileInfo) {}
