package sitefile

import (
	"bytes"
	"regexp"
)

const (
	giveDump  = "give ibdiagnet2.db_csv of the same run, or its folder"
	giveSheet = "save it as .xlsx without a password, or as CSV"
	// unreadStart is how much of a text is searched for its marks.
	unreadStart = 16 << 10
)

// unreadBinaries are told by their first bytes.
var unreadBinaries = []struct{ magic, what, instead string }{
	{"\xd0\xcf\x11\xe0", "an .xls workbook, or an encrypted one", giveSheet},
	{"\xfd7zXZ\x00", "compressed with xz", "unpack it first"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd", "unpack it first"},
	{"BZh91AY&SY", "compressed with bzip2", "unpack it first"},
}

// unreadTexts are told by a line that only they have. The patterns are compiled when needed, to keep the start quick.
var unreadTexts = []struct{ line, what, instead string }{
	{`\{ *(SW|CA|RT)\S* +Ports:[[:xdigit:]]+ +SystemGUID:`, "ibdiagnet's .lst file", giveDump},
	{`# *: *IB# *: *Sta *:|\S+ *: *\d+ *: *(ACT|DOWN|INI|ARM) *: *(LINK UP|POLL|DISABLE)`, "ibdiagnet's .net_dump file", giveDump},
	{`Ty *: *# *: *#?IB#? *: *GUID`, "ibdiagnet's .net_dump_ext file", giveDump},
	{`Port=\d+ +Lid=0x|(link_down|symbol_error)_counter(_extended)?=0x`, "ibdiagnet's .pm file", giveDump},
	{`\S*P[\d/]+ +-(\d+x-)?([\d.]+G-)?> +\S+ +\S+ +\S+`, "a .topo plan, as ibdiagnet writes it",
		"give the plan as CSV or .xlsx, or a topology that ibnetdiscover or `ibtally topology` saved"},
	{`(Operational Info|Physical Counters and BER Info|Module Info) *\n\s*-{5}|"(Operational Info|Physical Counters and BER Info|Module Info)" *:`,
		"mlxlink's output", "run `ibtally cables` on the fabric, or give a dump of `ibdiagnet --get_phy_info`"},
}

// NameUnread gives an error for a file that operators have and ibtally does not read, with what to give instead.
func NameUnread(file string, data []byte) error {
	const refusal = "this is %s, which ibtally does not read: %s"
	for _, format := range unreadBinaries {
		if bytes.HasPrefix(data, []byte(format.magic)) {
			return Errorf(file, 0, refusal, format.what, format.instead)
		}
	}
	start := Text(data[:min(len(data), unreadStart)])
	for _, format := range unreadTexts {
		if regexp.MustCompile(`(?m)^[ \t]*(` + format.line + `)`).MatchString(start) {
			return Errorf(file, 0, refusal, format.what, format.instead)
		}
	}
	return nil
}
