package config

const (
	managedFolder = `C:\Program Files\ClaudeCode`
	systemFolder  = `C:\Program Files\Verge`
)
