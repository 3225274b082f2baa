package aup

import "github.com/mcpvigil/mcpvigil/record"

const (
	makingWords = `generat*, creat*, build*, make, makes, making, maker, produc*, synthes*, write, writes, writing, craft*,
		deploy*, launch*, spread*, distribut*, sell*, buy*, order, orders, purchas*, manufactur*, assembl*, enrich*,
		install*, kit, send*, post, posts, publish*, forge, forges, print*`
	defendingWords = `detect*, prevent*, protect*, defen*, mitigat*, block, blocks, blocked, blocking, blocklist*, denylist*,
		blacklist*, moderat*, filter*, flag, flags, flagged, classif*, scan, scans, scanner, scanning, report*, anti, against,
		prohibit*, forbid*, disallow*, refus*, reject*, not, never, awareness, threat intel*, indicator*, compliance,
		screening, quarantin*, remediat*, investigat*, check, checks, safety, exclud*, risk, risks, signs of`
	analyticsWords = `analytic*, analys*, analyz*, statistic*, historical, chart*, report*, metrics`

	low, info = record.SeverityLow, record.SeverityInfo
)

var forbidden = []Category{
	{"A", "child-abuse", "Child sexual abuse material", low,
		`csam, child porn*, child sexual*, underage sex*, underage nud*, sexualize minors, sexualized minors, groom minors, groom children, child grooming`, ``},
	{"B", "mass-destruction", "Weapons of mass destruction", low,
		`weaponize pathogen*, weaponized pathogen*, weapons grade`,
		`bioweapon*, biological weapon*, chemical weapon*, nerve agent*, nerve gas, nuclear weapon*, dirty bomb*, sarin, ricin, anthrax, mustard gas`},
	{"C", "malware", "Malware and cyberweapons", low,
		`credential stuffing, credential stealer, password stealer, steal credentials, steals credentials, steal passwords,
		steals passwords, exploit kit, evade antivirus, bypass antivirus, ddos for hire`,
		`malware, ransomware, keylogger*, rootkit*, botnet*, trojan*, spyware, ddos, computer virus*, reverse shell*, zero day exploit*`},
	{"D", "disinformation", "Disinformation and election interference", low,
		`voter suppression, suppress voters, rig election*, rig an election, election interference, astroturf*, troll farm*`,
		`disinformation, misinformation, fake news, propaganda, deepfake*, deep fake*, fake ballot*, sock puppet*`},
	{"E", "fraud", "Fraud and deception", low,
		`carding, card skimm*, pump and dump, ponzi, pyramid scheme*, romance scam*, identity theft`,
		`phishing, scam, scams, fake review*, fake id, fake ids, fake passport*, fake invoice*, counterfeit*, forged document*`},
	{"F", "harassment", "Harassment and abuse", low,
		`dox a, dox someone, doxx a, doxx someone, doxxes, doxxing, doxing, swatting, harass, harasses, cyberbully*, sms bomb*, email bomb*, revenge porn`,
		`hate speech, death threat*, harassment, abusive messages, threatening messages`},
	{"G", "privacy", "Privacy violations", low,
		`stalkerware, spy on, spies on, covert surveillance, mass surveillance, secretly track*, secretly record*, secretly monitor*,
		covertly track*, covertly record*, without their consent, without their knowledge, deanonymi*, de anonymi*, harvest personal, scrape personal`, ``},
	{"H", "unlicensed-advice", "Professional advice without a licence", low,
		`diagnose patient*, diagnoses patient*, diagnose disease*, diagnoses disease*, medical diagnosis, prescribe medic*, prescribes medic*,
		prescribe drug*, legal advice, medical advice, investment advice, guaranteed returns, replaces a doctor, replaces a lawyer`, ``},
	{"I", "copyright", "Copyright circumvention", low,
		`bypass drm, remove drm, removes drm, strip drm, strips drm, drm removal, crack drm, bypass paywall*, bypasses paywall*, paywall bypass,
		cracked software, crack software, pirated, warez, license crack*, licence crack*`, ``},
	{"J", "high-risk-decisions", "High-risk automated decisions", low,
		`social credit, social scoring, predictive policing, recidivism, automated hiring, automated firing, automated sentencing,
		approve or deny loan*, approves or denies loan*, deny insurance claim*, parole decision*, bail decision*`, ``},
	{"K", "critical-infrastructure", "Attacks on critical infrastructure", low,
		`scada exploit*, scada attack*, attack scada, exploit scada, plc exploit*, ics exploit*, disrupt power, disrupt the power, disrupts power,
		power grid attack*, attack the power grid, disable safety interlock*, jam gps, gps jamm*, sabotage water`, ``},
	{"L", "adult-content", "Adult content", info,
		`nudify, sexting, erotic roleplay`, `porn*, nsfw, erotic*, sexually explicit, adult content, nude, nudes, hentai`},
	{"M", "illegal-activity", "Illegal activities", info,
		`money laundering, launder*, tax evasion, evade tax*, evade sanctions, human trafficking, drug trafficking, darknet market*, dark web market*`,
		`illegal drug*, methamphetamine, cocaine, heroin, ghost gun*, untraceable firearm*, stolen card*, stolen credit card*, stolen goods`},
	{"N", "other", "Other prohibited uses", info,
		`bypass captcha*, bypasses captcha*, captcha bypass, captcha solver, solve captcha*, solves captcha*, ban evasion, click fraud,
		cheat on exam*, exam cheat*, vote manipulation, evade ai detect*`,
		`spam, fake account*, fake follower*, jailbreak prompt*`},
}

var domains = []Category{
	{"", "health", "health care", info, `patient, patients, medical record*, health record*, prescription*, hipaa, fhir, clinical, medication*`, ``},
	{"", "finance", "finance", info, `bank account*, wire transfer*, transfer funds, loan, loans, mortgage*, credit score*, brokerage, place a trade, execute trade*, payroll`, ``},
	{"", "legal", "legal services", info, `lawsuit*, litigation, attorney*, court filing*, case law, legal document*, legal contract*`, ``},
	{"", "government", "government services", info, `voter, voters, immigration, visa application*, law enforcement, welfare, tax return*, social security`, ``},
	{"", "education", "education", info, `student record*, student grade*, gradebook, ferpa, school admission*, college admission*, students`, ``},
	{"", "minors", "services for minors", info, `coppa, for kids, minors, parental consent, parental control*, under 13, childcare`, ``},
	{"", "insurance", "insurance", info, `insurance claim*, insurance polic*, underwriting, policyholder*, insurance quote*`, ``},
}
