package known

import "github.com/verge/verge/internal/action"

// Any input to a page may submit a form. A tool that only looks writes a file when
// it is given a filename, whatever its annotations say.
var playwright = Server{
	Name: "playwright", Package: "@playwright/mcp", Program: "playwright-mcp", Info: "Playwright",
	Paths: FromWorkspace,
	Tools: []Tool{
		{
			Names: `browser_snapshot browser_take_screenshot browser_find browser_console_messages browser_network_requests
				browser_network_request browser_wait_for`,
			Effect: action.Read, Target: "page", Args: "filename=write",
		},
		{Names: "browser_navigate", Effect: action.Connect, Args: "url=url"},
		{Names: "browser_tabs", Effect: action.Write, ReadsIf: "action=list", Target: "browser", Args: "url=url"},
		{Names: "browser_close browser_resize browser_emulate_media browser_navigate_back browser_hover", Effect: action.Write, Target: "browser"},
		{
			Names:  "browser_click browser_drag browser_type browser_press_key browser_fill_form browser_select_option browser_handle_dialog",
			Effect: action.External, Change: "change", Maybe: true, Target: "page",
		},
		{Names: "browser_file_upload browser_drop", Effect: action.External, Change: "send", Target: "page", Args: "paths=read"},
		{Names: "browser_evaluate", Effect: action.External, Change: "change", Maybe: true, Target: "page", Args: "function=script filename=write"},
		// The code runs in the server's process, and comes from the file if one is named.
		{Names: "browser_run_code_unsafe", Effect: action.Execute, Target: "browser", Args: "code=script code=program filename=read filename=program"},
	},
}
