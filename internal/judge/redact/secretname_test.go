package redact

import (
	"strings"
	"testing"
)

func TestSecretNames(t *testing.T) {
	for _, c := range []struct {
		names       string
		sure, maybe bool
	}{
		{"password,New password,confirm_password,password_confirmation,PGPASSWORD,db_pass,openaiApiKey,apikey,API key,client_secret,secret," +
			"webhook_secret,access_token,botToken,private_key,Card number,credit_card,cvv2,ssn,Social security number,seed_phrase", true, true},
		{"token,key,pwd,auth,Authorization,Cookie,sig,GITHUB_PAT,jwt,session,--pw,ssh_key,issueKey,CLIENT_TOKEN,COSMOS_PRIMARY_KEY," +
			"API_KEY_OPENAI,SECRET_FOR_CI,password_hint,api_key_name,has_password,passport_number", false, true},
		{"TOKEN_FILE,MAX_TOKENS,auth_mode,passwordPath,AUTH_USER,keyboard,author,card,phrase,path,", false, false},
	} {
		for name := range strings.SplitSeq(c.names, ",") {
			if sure, maybe := IsSecretName(name), MayBeSecretName(name); sure != c.sure || maybe != c.maybe {
				t.Errorf("%q: is %v and may be %v, want %v and %v", name, sure, maybe, c.sure, c.maybe)
			}
		}
	}
}
