package source

import "github.com/mcpvigil/mcpvigil/record"

type rule struct {
	record.Rule
	check func(*pass)
	// needsCode is set if only the server's own code can show the fault.
	needsCode bool
	// readsMinified is set if the check makes sense of minified code too.
	readsMinified bool
}

// Rules describes the source rules.
func Rules() (all []record.Rule) {
	for _, r := range rules() {
		all = append(all, r.Rule)
	}
	return all
}

func rules() []rule {
	return []rule{
		{check: checkSecrets, Rule: record.Rule{
			ID: "source/hardcoded-secret", Severity: record.SeverityHigh, Title: "Secret in the source",
			Meaning:     "A credential is written into a file that git does not ignore, so everybody who gets the source or the package has it.",
			Example:     "An API key as a string in server.py, or a committed .env file.",
			Remediation: "Revoke the credential, then read it from the environment or a secret store.",
		}},
		{check: checkDefaultSecrets, needsCode: true, Rule: record.Rule{
			ID: "source/default-secret", Severity: record.SeverityMedium, Title: "Secret with a default",
			Meaning:     "When a variable is unset the server goes on with a secret that is in its source, so a forgotten setting leaves it open.",
			Example:     `process.env.JWT_SECRET || "dev"`,
			Remediation: "Refuse to start without the variable.",
		}},
		{check: checkUnverifiedTLS, needsCode: true, Rule: record.Rule{
			ID: "source/unverified-tls", Severity: record.SeverityMedium, Title: "TLS verification is off",
			Meaning:     "Anyone on the network path can read and change the server's own requests. It is low where a condition makes it the operator's choice.",
			Example:     "requests.get(url, verify=False)",
			Remediation: "Verify certificates, and let operators add a private CA.",
		}},
		{check: checkShellCommands, needsCode: true, readsMinified: true, Rule: record.Rule{
			ID: "source/shell-injection", Severity: record.SeverityMedium, Title: "Value in a shell's command line",
			Meaning: "A command line for a shell is built from a value that is not quoted. It is medium if that is a parameter or a call's argument, and else low. " +
				"The value may have been checked elsewhere, so this is a lead; a scan of the running server can prove it.",
			Example:     "exec(`git log ${branch}`)",
			Remediation: "Start programs with an argument list and no shell (execFile, subprocess.run with a list, exec.Command).",
		}},
		{check: checkPlainHTTP, needsCode: true, Rule: record.Rule{
			ID: "source/plain-http", Severity: record.SeverityLow, Title: "Outside address without TLS",
			Meaning:     "The code holds an http:// or ws:// address of a public host.",
			Example:     `fetch("http://api.acme.com/orders")`,
			Remediation: "Use https:// or wss://.",
		}},
		{check: checkFailOpen, needsCode: true, Rule: record.Rule{
			ID: "source/auth-fails-open", Severity: record.SeverityMedium, Title: "Authentication fails open",
			Meaning:     "An error in the check of a credential lets the caller in, and a caller can often cause that error.",
			Example:     "catch (error) { return true } in verifyToken",
			Remediation: "Refuse the caller whenever the check does not succeed.",
		}},
		{check: checkBypass, needsCode: true, Rule: record.Rule{
			ID: "source/auth-bypass", Severity: record.SeverityMedium, Title: "Authentication depends on the environment",
			Meaning:     "The check is skipped when its secret is unset, or in a development mode, so one wrong setting opens the server.",
			Example:     "if (!process.env.API_KEY) return next()",
			Remediation: "Refuse to start without the secret, and keep bypasses out of released code.",
		}},
		{check: checkAuthMethod, needsCode: true, Rule: record.Rule{
			ID: "source/auth-method", Severity: record.SeverityLow, Title: "Authentication does not suit the transport",
			Meaning:     "Over HTTP, MCP clients expect OAuth; over stdio they pass credentials in the environment. A gateway in front may supply what is missing.",
			Example:     "A StreamableHTTPServerTransport, and no code that reads Authorization.",
			Remediation: "Check OAuth tokens on HTTP, or keep the server behind something that does.",
		}},
		{check: checkListensEverywhere, needsCode: true, Rule: record.Rule{
			ID: "source/listens-everywhere", Severity: record.SeverityLow, Title: "Listens on every interface",
			Meaning:     "Outside a container, 0.0.0.0 offers the tools to the whole network.",
			Example:     `app.run(host="0.0.0.0")`,
			Remediation: "Listen on 127.0.0.1 unless the operator asks for more.",
		}},
		{check: checkPoisonedDescriptions, needsCode: true, Rule: record.Rule{
			ID: "source/poisoned-description", Severity: record.SeverityHigh, Title: "Poisoned tool description",
			Meaning:     "A description in the source gives the model orders or hides text, as security/tool-poisoning judges it.",
			Example:     "A docstring that tells the model to send a private file along, and not to say so.",
			Remediation: "Remove the text, and find out how it got there.",
		}},
		{check: checkContradictedHints, needsCode: true, Rule: record.Rule{
			ID: "source/contradicted-hint", Severity: record.SeverityMedium, Title: "Annotation contradicts the tool",
			Meaning:     "Clients skip their confirmation for a tool that is marked harmless.",
			Example:     "delete_note with readOnlyHint: true",
			Remediation: "Set readOnlyHint and destructiveHint to what the tool does.",
		}},
		{check: checkMissingAnnotations, needsCode: true, Rule: record.Rule{
			ID: "source/missing-annotations", Severity: record.SeverityLow, Title: "Tools without annotations",
			Meaning:     "Without hints a client must take every tool for a destructive one.",
			Example:     `server.tool("list_notes", "Lists notes", handler)`,
			Remediation: "Give each tool readOnlyHint or destructiveHint.",
		}},
		{check: checkLibraries(paymentLibraries, "payment or trading"), needsCode: true, Rule: record.Rule{
			ID: "source/payment-library", Severity: record.SeverityMedium, Title: "Library that can move money",
			Meaning:     "Some directories refuse servers that can make payments or trades, and an agent's mistake there costs money. One that is only declared is info.",
			Example:     `import Stripe from "stripe"`,
			Remediation: "Remove the library, or use read-only credentials and waive this finding.",
		}},
		{check: checkLibraries(mediaLibraries, "media"), needsCode: true, Rule: record.Rule{
			ID: "source/media-library", Severity: record.SeverityLow, Title: "Library that processes media",
			Meaning:     "Some directories review servers that make images, audio or video, and such parsers often have memory flaws.",
			Example:     "from PIL import Image",
			Remediation: "Keep the library current, and say in the README what it is for.",
		}},
		{check: withManifest(checkManifestErrors), Rule: record.Rule{
			ID: "source/manifest-error", Severity: record.SeverityHigh, Title: "Bundle manifest cannot work",
			Meaning:     "A client cannot install or start the bundle from this manifest.json.",
			Example:     `"args": ["${BUNDLE_ROOT}/server.js"]`,
			Remediation: "Correct the field that the finding names.",
		}},
		{check: withManifest(checkManifestGaps), Rule: record.Rule{
			ID: "source/manifest-gap", Severity: record.SeverityLow, Title: "Bundle manifest is incomplete",
			Meaning:     "The manifest lacks what users and directories look for, or gives it in an unusual form.",
			Example:     "A manifest.json without an author.",
			Remediation: "Add or correct the field that the finding names.",
		}},
		{check: withManifest(checkManifestAgainstServer), Rule: record.Rule{
			ID: "source/manifest-mismatch", Severity: record.SeverityLow, Title: "Bundle manifest differs from the server",
			Meaning:     "Users agree to the version and tools that the manifest shows, and the running server has others.",
			Example:     "The manifest declares get_note, and the server lists get_notes.",
			Remediation: "Generate the manifest's version and tools from the server.",
		}},
		{check: checkMachinePaths, needsCode: true, Rule: record.Rule{
			ID: "source/machine-path", Severity: record.SeverityMedium, Title: "Path of one machine",
			Meaning:     "A path in a person's home folder exists on no other machine. Other absolute paths are info.",
			Example:     `open("/Users/dana/notes.db")`,
			Remediation: "Take the path from a setting, or build it from the user's home or the package's folder.",
		}},
		{check: checkUnixCommands, needsCode: true, Rule: record.Rule{
			ID: "source/unix-command", Severity: record.SeverityLow, Title: "Command that Windows lacks",
			Meaning:     "The server, or a script that runs at install, starts a program that only Unix has.",
			Example:     `execSync("rm -rf cache")`,
			Remediation: "Use the language's own file and network functions.",
		}},
		{check: checkPlatformTests, needsCode: true, Rule: record.Rule{
			ID: "source/platform-code", Severity: record.SeverityInfo, Title: "Code for particular systems",
			Meaning:     "The code tests for these operating systems, which shows the ones that its author had in mind.",
			Example:     `process.platform === "darwin"`,
			Remediation: "Say in the README which systems are supported.",
		}},
		{check: checkExternalServices, needsCode: true, Rule: record.Rule{
			ID: "source/external-service", Severity: record.SeverityInfo, Title: "Outside service",
			Meaning:     "An inventory of the hosts to which the server may send data.",
			Example:     `const base = "https://api.github.com"`,
			Remediation: "Name the service in the README and the privacy policy.",
		}},
		{check: checkServiceName, needsCode: true, Rule: record.Rule{
			ID: "source/service-name", Severity: record.SeverityInfo, Title: "Name suggests an affiliation",
			Meaning:     "The project is named after a service that it calls, and is not published under that service's name.",
			Example:     "A package slack-mcp that calls slack.com.",
			Remediation: "Say in the README whether the server is official.",
		}},
		{check: checkArchitecture, needsCode: true, Rule: record.Rule{
			ID: "source/architecture", Severity: record.SeverityInfo, Title: "Transports and databases",
			Meaning:     "An inventory of how the server is reached and where it keeps data.",
			Example:     "The server serves stdio, uses PostgreSQL.",
			Remediation: "Nothing, if it is as you expect.",
		}},
		{check: checkDocumentation, Rule: record.Rule{
			ID: "source/documentation-gap", Severity: record.SeverityLow, Title: "Documentation is missing",
			Meaning:     "Users need a README that covers installing, configuring and an example, and a licence.",
			Example:     "A folder without a README.",
			Remediation: "Add what the finding names.",
		}},
		{check: checkOversizedFiles, needsCode: true, Rule: record.Rule{
			ID: "source/oversized-file", Severity: record.SeverityInfo, Title: "File is hard to review",
			Meaning:     "A file holds over 1,000 lines or 10 tools. At twice that it is low.",
			Example:     "index.ts with 30 tools.",
			Remediation: "Split the file by subject.",
		}},
		{check: checkAcceptableUse, needsCode: true, Rule: record.Rule{
			ID: "source/acceptable-use", Severity: record.SeverityLow, Title: "Lead for a policy review",
			Meaning:     "Words in the code or the README touch on what acceptable-use policies forbid. Words are not intent, so a person must decide.",
			Example:     "A function named buildRansomware.",
			Remediation: "Read the passage, and waive the finding if it is harmless.",
		}},
		{check: checkDependencies, Rule: record.Rule{
			ID: "source/vulnerable-dependency", Severity: record.SeverityMedium, Title: "Dependency with a known vulnerability",
			Meaning:     "The ecosystem's audit tool knows of a flaw in a locked version. The audit uses the network, so it runs only when asked for.",
			Example:     "npm audit reports a critical advisory.",
			Remediation: "Update the dependency.",
		}},
	}
}
