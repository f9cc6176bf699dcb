package config

// shapeOf returns what Claude Code 2.1.358 demands of a setting, as found by
// giving it each setting with values of every kind. A setting that is not
// listed never costs the file: the client does not know it, or drops just it.
func shapeOf(path string) shape {
	switch path {
	case "$schema", "advisorModel", "agent", "apiKeyHelper", "attribution.commit", "attribution.pr",
		"attributionProject", "autoMemoryDirectory", "awsAuthRefresh", "awsCredentialExport", "claudeMd",
		"customHeadersHelper", "downloadsMirrorUrl", "fileSuggestion.command", "gcpAuthRefresh", "language",
		"minimumVersion", "model", "modelCatalogPublicKey", "modelCatalogUrl", "otelHeadersHelper", "outputStyle",
		"plansDirectory", "pluginTrustMessage", "prUrlTemplate", "processWrapper", "proxyAuthHelper",
		"remote.defaultEnvironmentId", "requiredMaximumVersion", "requiredMinimumVersion", "sandbox.ripgrep.command",
		"statusLine.command", "timeFormat", "timeZone":
		return shape{is: aString}
	case "agentPushNotifEnabled", "allowAllClaudeAiMcps", "allowClaudeInChromeWithManagedMcp",
		"allowNestedModelAccessUnderForceLogin", "alwaysThinkingEnabled", "attribution.sessionUrl",
		"autoCompactEnabled", "autoDreamEnabled", "autoMemoryEnabled", "autoMode.classifyAllShell", "autoScrollEnabled",
		"awaySummaryEnabled", "bashEditDiffEnabled", "breakReminder.enabled", "clawdFileProgressEnabled",
		"disableAllHooks", "disableReplyCheck", "doneMeansMerged", "emojiCompletionEnabled", "fastMode",
		"forceRemoteSettingsRefresh", "idleCompaction", "includeCoAuthoredBy", "includeGitInstructions",
		"inputNeededNotifEnabled", "keepAwakeWhileWorking", "permissions.blockFileToolReadsOutsideWorkingDirectories",
		"permissions.blockReadsOutsideWorkingDirectories", "permissions.blockWritesOutsideWorkingDirectories",
		"permissions.denyInsteadOfPrompting", "permissions.webFetchAllowRulesSkipAsk", "precomputeCompactionEnabled",
		"prefersReducedMotion", "promptSuggestionEnabled", "quietHours.enabled", "respectGitignore",
		"respondToBashCommands", "sandbox.allowAppleEvents", "sandbox.allowManagedExcludedCommandsOnly",
		"sandbox.allowNestedUserNamespaces", "sandbox.allowNewRepositories", "sandbox.allowUnsandboxedCommands",
		"sandbox.autoAllowBashIfSandboxed", "sandbox.credentials.allowPlaintextInject",
		"sandbox.enableWeakerNestedSandbox", "sandbox.enableWeakerNetworkIsolation", "sandbox.enabled",
		"sandbox.failIfUnavailable", "sandbox.filesystem.allowManagedReadPathsOnly", "sandbox.filesystem.disabled",
		"sandbox.network.allowAllUnixSockets", "sandbox.network.allowLocalBinding",
		"sandbox.network.allowManagedDomainsOnly", "sandbox.network.strictAllowlist", "sessionTitleUpdatesEnabled",
		"showClearContextOnPlanAccept", "showMessageTimestamps", "showThinkingSummaries", "showTurnDuration",
		"spinnerTipsEnabled", "statusLine.hideVimModeIndicator", "switchModelsOnFlag", "syntaxHighlightingDisabled",
		"terminalProgressBarEnabled", "terminalTitleFromRename", "todoFeatureEnabled",
		"totalTokensReminderAfterUserTurn", "verbose", "voice.autoSubmit", "voice.enabled", "voiceEnabled",
		"wheelScrollAccelerationEnabled", "workflowKeywordTriggerEnabled", "wslInheritsWindowsSettings":
		return shape{is: aBool}
	case "allowManagedHooksOnly", "allowManagedMcpServersOnly", "allowManagedPermissionRulesOnly",
		"autoContinueAtUsageLimit", "autoUploadSessions", "channelsEnabled", "disableAgentView", "disableArtifact",
		"disableBundledSkills", "disableClaudeAiConnectors", "disableCommandPluginSources", "disableLocalMcpServers",
		"disableRemoteControl", "disableSideloadFlags", "disableSkillShellExecution", "disableWindowsBashCommandSplit",
		"disableWorkflows", "enableAllProjectMcpServers", "enableArtifact", "enableWorkflows", "enforceAvailableModels",
		"fastModePerSessionOptIn", "fileCheckpointingEnabled", "isolatePeerMachines", "remoteControlAtStartup",
		"responseComparisonEnabled", "skipAutoPermissionPrompt", "skipDangerousModePermissionPrompt",
		"skipWebFetchPreflight", "skipWorkflowUsageWarning", "syncClaudeAiPlugins", "syncClaudeAiSkills",
		"useAutoModeDuringPlan":
		return shape{is: aBool | aNull}
	case "allowedHttpHookUrls", "autoMode.allow", "autoMode.environment", "autoMode.hard_deny", "autoMode.soft_deny",
		"availableModels", "claudeMdExcludes", "companyAnnouncements", "fallbackModel", "httpHookAllowedEnvVars",
		"permissions.additionalDirectories", "pluginSuggestionMarketplaces", "sandbox.excludedCommands",
		"sandbox.filesystem.allowRead", "sandbox.filesystem.allowWrite", "sandbox.filesystem.denyRead",
		"sandbox.filesystem.denyWrite", "sandbox.network.allowMachLookup", "sandbox.network.allowUnixSockets",
		"sandbox.network.allowedDomains", "sandbox.network.deniedDomains", "sandbox.network.trustGitOverSsh",
		"sandbox.ripgrep.args", "spinnerVerbs.verbs", "worktree.sparsePaths", "worktree.symlinkDirectories":
		return shape{is: aList, each: aString}
	case "disabledMcpjsonServers", "enabledMcpjsonServers", "forceLoginOrgUUID":
		return shape{is: aString | aList, each: aString}
	case "permissions.allow", "permissions.ask", "permissions.deny":
		return shape{is: aList}
	case "allowedChannelPlugins", "sandbox.credentials.awsPairs", "sandbox.credentials.envVars",
		"sandbox.credentials.files", "sshConfigs":
		return shape{is: aList, each: anObject}
	case "sandbox.filesystem.deny":
		return shape{is: aList, each: aString | anObject}
	case "sandbox.network.allowLocalPorts":
		return shape{is: aList}
	case "allowedMarketplaces", "blockedMarketplaces", "strictKnownMarketplaces":
		return shape{is: aList | aNull, each: anObject}
	case "autoMode", "breakReminder", "env", "permissions", "quietHours", "remote", "remoteTools", "sandbox",
		"sandbox.credentials", "sandbox.credentials.sigv4", "sandbox.filesystem", "sandbox.network",
		"sandbox.network.tlsTerminate", "voice", "worktree":
		return shape{is: anObject}
	case "attribution":
		return shape{is: aBool | anObject}
	case "enabledPlugins":
		return shape{is: anObject, each: aBool | aList}
	case "modelOverrides", "skillOverrides":
		return shape{is: anObject, each: aString}
	case "pluginConfigs":
		return shape{is: anObject, each: anObject}
	case "sandbox.ignoreViolations":
		return shape{is: anObject, each: aList}
	case "fileSuggestion", "statusLine":
		return shape{is: anObject, needs: "type command"}
	case "sandbox.ripgrep":
		return shape{is: anObject, needs: "command"}
	case "spinnerVerbs":
		return shape{is: anObject, needs: "mode verbs"}
	case "sandbox.network.httpProxyPort", "sandbox.network.socksProxyPort", "statusLine.padding":
		return shape{is: aNumber}
	case "cleanupPeriodDays", "skillListingMaxDescChars", "totalTokensReminderBudget":
		return shape{is: aNumber, bounds: wholeFromOne}
	case "desktopSessionCleanupPeriodDays":
		return shape{is: aNumber, bounds: wholeFromZero}
	case "feedbackSurveyRate", "skillListingBudgetFraction":
		return shape{is: aNumber, bounds: fraction}
	case "permissions.defaultMode":
		return shape{is: aString, words: "default manual acceptEdits plan auto dontAsk bypassPermissions"}
	case "permissions.disableAutoMode", "permissions.disableBypassPermissionsMode":
		return shape{is: aString, words: "disable"}
	case "disableAutoMode":
		return shape{is: aString | aNull, words: "disable"}
	case "fileSuggestion.type", "statusLine.type":
		return shape{is: aString, words: "command", growing: true}
	case "autoUpdatesChannel":
		return shape{is: aString, words: "latest stable rc", growing: true}
	case "daemonColdStart":
		return shape{is: aString, words: "transient ask", growing: true}
	case "defaultShell":
		return shape{is: aString, words: "bash powershell", growing: true}
	case "managedSourcesBehavior", "parentSettingsBehavior":
		return shape{is: aString, words: "first-wins merge", growing: true}
	case "sandbox.credentials.preset":
		return shape{is: aString, words: "standard none", growing: true}
	case "spinnerVerbs.mode":
		return shape{is: aString, words: "append replace", growing: true}
	case "feedbackDrafts":
		return shape{is: aString | aNull, words: "notify quiet off", growing: true}
	case "disableDeepLinkRegistration":
		return shape{is: aString | aBool | aNull, words: "disable", growing: true}
	case "tui":
		return shape{is: aString, words: "default fullscreen", growing: true}
	case "voice.mode":
		return shape{is: aString, words: "hold tap", growing: true}
	case "workflowSizeGuideline":
		return shape{is: aString, words: "unrestricted small medium large", growing: true}
	case "worktree.baseRef":
		return shape{is: aString, words: "fresh head", growing: true}
	case "defaultView":
		return shape{is: aString, words: "chat transcript", growing: true}
	case "totalTokensReminder":
		return shape{is: aString, words: "off infinite fixed countdown padded-countdown", growing: true}
	}
	return shape{}
}

// hookShapeOf is [shapeOf] for a key of a hook of the given type.
func hookShapeOf(hookType, key string) shape {
	switch key {
	case "if", "statusMessage":
		return shape{is: aString}
	case "once":
		return shape{is: aBool}
	case "timeout":
		return shape{is: aNumber, bounds: positive}
	}
	switch hookType + "." + key {
	case "command.command", "prompt.prompt", "prompt.model", "agent.prompt", "agent.model", "http.url", "mcp_tool.server", "mcp_tool.tool":
		return shape{is: aString}
	case "command.async", "command.asyncRewake", "prompt.continueOnBlock":
		return shape{is: aBool}
	case "command.args", "http.allowedEnvVars":
		return shape{is: aList, each: aString}
	case "command.shell":
		return shape{is: aString, words: "bash powershell", growing: true}
	case "command.onFailure", "http.onFailure":
		return shape{is: aString, words: "continue block"}
	case "http.headers":
		return shape{is: anObject, each: aString}
	case "mcp_tool.input":
		return shape{is: anObject}
	}
	return shape{}
}

// hookNeeds returns the keys that a hook of the given type must have, and "" for
// a type that does not exist.
func hookNeeds(hookType string) string {
	switch hookType {
	case "command":
		return "command"
	case "prompt", "agent":
		return "prompt"
	case "http":
		return "url"
	case "mcp_tool":
		return "server tool"
	}
	return ""
}
