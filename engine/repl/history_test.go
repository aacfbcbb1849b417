package repl

import "testing"

func TestSecretsStayOutOfTheHistory(t *testing.T) {
	for entry, want := range map[string]bool{
		`fabric.configure { m_key = "0x1234" }`:                 false,
		`sa.query("PKeyTableRecord", nil, { key = "0x1234" })`:  false,
		`sa.query("PKeyTableRecord", nil, { ["key"]="0x12" })`:  false,
		`http.request { url = "https://chat.example/T0/abcd" }`: false,
		`headers = { Authorization = "Bearer abcd" }`:           false,
		`print(finding.key == earlier.key)`:                     true,
		`smp.query("leaf01/1", "PKeyTable")`:                    true,
	} {
		if _, isKept := oneLine(entry); isKept != want {
			t.Errorf("%s: kept is %v", entry, isKept)
		}
	}
}
