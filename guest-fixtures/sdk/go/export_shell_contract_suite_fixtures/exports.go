// Package export_shell_contract_suite_fixtures holds what the host calls. The generated bindings look for it under
// this name, so import it under a shorter one.
//
// A scenario calls the host through the packages in bindings/, which carry the comments of wit/. A call that settles
// the case does not return, so there are no errors to handle and nothing to release.
package export_shell_contract_suite_fixtures

import (
	about "pack/bindings/shell_contract_suite_about"
	findings "pack/bindings/shell_contract_suite_findings"
	fixtures "pack/bindings/shell_contract_suite_fixtures"
)

// Scenario is one way to provoke a rule.
type Scenario struct {
	Name string
	// Rounds is more than 1 for a race that cannot be forced.
	Rounds uint32
	// Body is given the round, from 0.
	Body func(round uint32)
}

// Rule is one rule, and the scenarios that try it.
type Rule struct {
	// ID is lower-case words joined by hyphens.
	ID string
	// Rule is the rule, in one sentence.
	Rule string
	// Should makes it good practice, and not a must.
	Should bool
	// Revision is to be raised whenever the rule changes what it accepts.
	Revision uint32
	// These are its heading, why it matters, the usual cause of a failure, and the usual remedy.
	Topic, Because, Likely, Fix string
	// SeenIn lists public reports, as `owner/repo#number`.
	SeenIn []string
	// BuildsOn lists rules, of this pack or built in, whose failure would explain a failure of this one.
	BuildsOn []string
	// Owns lists the kinds of finding that it is about, such as "survivor deadline".
	Owns      []string
	Scenarios []Scenario
}

// Pack is a name, what the pack says about itself, and its rules.
type Pack struct {
	Name, Version, License, Homepage string
	Authors                          []string
	Rules                            []Rule
}

// Exported is the pack that the host sees. Set it in an init function.
var Exported Pack

// Describe is called by the host, to list the rules.
func Describe() fixtures.Pack {
	about.State("version", Exported.Version)
	about.State("license", Exported.License)
	about.State("homepage", Exported.Homepage)
	for _, author := range Exported.Authors {
		about.State("author", author)
	}
	pack := fixtures.Pack{Name: Exported.Name}
	for _, rule := range Exported.Rules {
		fixture := fixtures.Fixture{
			Id: rule.ID, Revision: max(rule.Revision, 1), Topic: rule.Topic, Rule: rule.Rule, Reason: rule.Because,
			Likely: rule.Likely, Fix: rule.Fix, Sources: rule.SeenIn, BuildsOn: rule.BuildsOn,
		}
		if rule.Should {
			fixture.Level = fixtures.LevelShould
		}
		for _, scenario := range rule.Scenarios {
			described := fixtures.Scenario{Name: scenario.Name, Rounds: max(scenario.Rounds, 1)}
			fixture.Scenarios = append(fixture.Scenarios, described)
		}
		for _, kind := range rule.Owns {
			findings.Owns(rule.ID, kind)
		}
		pack.Fixtures = append(pack.Fixtures, fixture)
	}
	return pack
}

// Run is called by the host, to run one case.
func Run(fixture, scenario, round uint32) {
	Exported.Rules[fixture].Scenarios[scenario].Body(round)
}
