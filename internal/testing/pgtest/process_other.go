//go:build !linux

package pgtest

import "syscall"

func unprivileged() *syscall.SysProcAttr { return nil }
