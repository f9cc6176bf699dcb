package config

const (
	managedFolder = "/Library/Application Support/ClaudeCode"
	systemFolder  = "/etc/verge"
)
