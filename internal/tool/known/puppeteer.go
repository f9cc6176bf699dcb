package known

import "github.com/verge/verge/internal/action"

var puppeteer = Server{
	Name: "puppeteer", Package: "@modelcontextprotocol/server-puppeteer", Program: "mcp-server-puppeteer", Info: "example-servers/puppeteer",
	Tools: []Tool{
		// The launch options can name any executable as the browser.
		{Names: "puppeteer_navigate", Effect: action.Connect, Args: "url=url launchOptions=program"},
		{Names: "puppeteer_screenshot", Effect: action.Read, Target: "page"},
		{Names: "puppeteer_hover", Effect: action.Write, Target: "browser"},
		{Names: "puppeteer_click puppeteer_fill puppeteer_select", Effect: action.External, Change: "change", Maybe: true, Target: "page"},
		{Names: "puppeteer_evaluate", Effect: action.External, Change: "change", Maybe: true, Target: "page", Args: "script=script"},
	},
}
