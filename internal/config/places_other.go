//go:build !darwin && !windows

package config

const (
	managedFolder = "/etc/claude-code"
	systemFolder  = "/etc/verge"
)
