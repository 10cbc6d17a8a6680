package redact_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/events/redact"
)

func ExampleJSON() {
	payload := []byte(`{"command":"psql postgres://app:` + `hunter2@db/shop","input_tokens":12}`)
	fmt.Println(string(redact.JSON(payload)))
	// Output: {"command":"psql postgres://app:[REDACTED:password]@db/shop","input_tokens":12}
}

// wrap puts text in a JSON string, as the client does or with Go's escapes for <, > and &.
func wrap(text string, escapeHTML bool) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(escapeHTML)
	if err := encoder.Encode(struct{ Text, Next string }{text, "kept"}); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// check masks text as it is, and escaped one to three times inside JSON.
func check(t *testing.T, text, expected string) {
	t.Helper()
	if got := redact.Text(text); got != expected {
		t.Errorf("Text(%q)\n got %q\nwant %q", text, got, expected)
		return
	}
	if redact.Found([]byte(text)) != (text != expected) || redact.Found([]byte(expected)) {
		t.Errorf("Found disagrees with Text on %q", text)
	}
	for _, escapeHTML := range []bool{false, true} {
		text, expected := text, expected
		for range 3 {
			text, expected = wrap(text, escapeHTML), wrap(expected, escapeHTML)
			if got := string(redact.JSON([]byte(text))); got != expected {
				t.Errorf("JSON(%s)\n got %s\nwant %s", text, got, expected)
				return
			}
		}
	}
}

func TestTokens(t *testing.T) {
	contexts := []string{
		"%s", "use %s.", "a\n%s\nb", "a\t%s\tb", "a\r\n%s\r\n", `"%s"`, "('%s')", "`%s`", "<%s>", "     7→%s", "é%s", "x\x01%s",
		"\x1b[1;32m%s\x1b[0m", "?q=a%%20%s&b=1", "API_KEY=%s", `{"token": "%s"}`, "Authorization: Bearer %s", "https://me:%s@example.com/",
	}
	for round := range 20 {
		for _, token := range newGenerator(fmt.Sprint(round)).tokens() {
			for _, context := range contexts {
				check(t, fmt.Sprintf(context, token.text), fmt.Sprintf(context, mark(token.kind)))
			}
			if t.Failed() {
				return
			}
		}
	}
}

var contextSecrets = map[string][]string{
	"password": {
		"I reset the admin password to «Zq7made-up-Pw93»", "I changed the password for the db user to «hunter2».", "The password has been set to `«hunter2»`, as you asked",
		"The password for admin@example.com is now **«Zq7made-up»**.", "Log in as admin with password «Zq7made-up» and change it",
		"/home/dev/.pgpass:db:5432:shop:app:«swordfish»\n", "security add-generic-password -s shop -w «swordfish»",
		"DB_PASSWORD=«hunter2»", "export PGPASSWORD=«postgres»", "PGPASSWORD=«swordfish» psql -h db", "DB_PASS='«tr0ub4dor&3»'",
		"DB_PASSWORD=«p@ss&w0rd;x(1»\nPORT=80", "MYSQL_PWD=«62» && make", "ADMIN_PASSWORD=«83749201»", "DB_PASSWORD=«hunter2»\r\n",
		"db:\n  password: «swordfish»\n  port: 1", "  POSTGRES_PASSWORD: «postgres»\n", "  - DB_PASSWORD=«hunter2»", "     3\t  password: «swordfish»\n",
		`password = "«correct horse battery staple»"`, "password = «hunter2»", `password := "«hunter2»"`, `{Password: "«porkchop»",`,
		`'password' => '«hunter2»',`, `connect(user="a", password="«hunter2»")`, `{"password": "«hunter2»"}`, `{"db_password":"«a\"b9c\\d»","x":1}`,
		`config["password"] = "«hunter2»"`, `const password: string = "«hunter2»";`, `var password string = "«hunter2»"`, `password = """«hunter2»"""`,
		"spring.datasource.password=«swordfish»", "Server=db;Password=«Sw0rd-fish»;Pooling=true", "host=db password=«swordfish» dbname=shop",
		"<password>«hunter2»</password>", "${DB_PASSWORD:-«hunter2»}", "ENV DB_PASSWORD «hunter2»", "- name: DB_PASSWORD\n  value: «hunter2»\n",
		"password: |\n  «hunter2»\n", "my password is «hunter2»", "machine example.com login me password «swordfish»", `password = "«pässwörd9»"`,
		`PASSWORD="«Zq<8>&x 7»"`, "password: «Tr0ub4dor&3»", "Password: «Summer2024!»", `password: "«Welcome@Home»"`, "DB_PASSWORD=«my.pass.9»",
		`"password": "«my-secret-password»"`, "{user: a, password: «s3cr3t»}", "**Password:** «hunter2»", "password=«MySecretPass»", `password = "«changeme123»"`, "password: «shop_db_2024»\n",
		"postgres://app:«hunter2»@db:5432/shop", "redis://:«swordfish»@cache", "amqp://a:«p@ss»@mq/", "mongodb+srv://a:«ab/cd#9»@c.example.com/x?a=b",
		"smtp://me@example.com:«hunter2»@mail.example.com", "root:«hunter2»@tcp(db:3306)/shop", "https://u:«123456»@example.com",
		"tool --password «hunter2» --verbose", "tool --password=«swordfish»", "tool --db-password '«a b c»'", `["--password", "«hunter2»"]`,
		"tool --password «swordfish» --host db", "openssl rsa -passin pass:«hunter2» -in a.pem", "keytool -storepass «hunter2»",
		"mysql -u root -p«swordfish» shop", "mysql -p«abc»", "mysqldump -p'«hunter2»' shop", "sshpass -p «swordfish» ssh -p 22 host", "docker login -u me -p «hunter2»",
		"curl --user  me:'«hunter2»' example.com", "redis-cli -a «swordfish» ping", "curl -u admin:«swordfish» https://example.com", "curl -s \\\n  --user 'me:«hunter2»' example.com",
		"define( 'DB_PASSWORD', '«hunter2024»' );", `props.put("mail.password", "«62»");`, `#define WIFI_PASSWORD "«hunter2024»"`, `storePassword "«62»"`,
		`<property name="password" value="«swordfish»"/>`, "variable \"db_password\" {\n  type    = string\n  default = \"«hunter2»\"\n}", "requirepass «hunter2024»\n",
		"mysql://root:«Xy7@kL9#qq2»@10.0.0.4/shop", "jdbc:oracle:thin:app/«swordfish»@db:1521/shop",
		"CREATE USER a IDENTIFIED BY '«swordfish»';", "ALTER ROLE a WITH PASSWORD '«swordfish»';", "create user a with password '«hunter2»';",
	},
	"azure-secret":    {"the portal shows «k3P" + "8Q~madeUp9Zk4vT9qLm2Xc7RbN5w_aB3.dE6~g» now"},
	"openshift-token": {"it printed «sha256" + "~madeUp9Zk4vT9qLm2Xc7RbN5wYd8HsZk4vT9qLm2Xc» once"},
	"terraform-token": {"it printed «madeUp9Zk4vT9q.atlas" + "v1.Zk4vT9qLm2Xc7RbN5wYd8HsZk4vT9qLm2Xc7RbN5wYd8Hs» once"},
	"teams-webhook":   {"https://example.webhook.office.com/webhookb2/1111@2222/IncomingWebhook/«hex»/3333"},
	"secret": {
		"tool --token=«v2~Zq7!made^up9x»", "tool --token '«made-up:Zq7$9x|k»'", `curl -u "«62»:" https://example.com`, "<apiToken>\n  «62»\n</apiToken>",
		`{"Name": "/shop/db", "Type": "SecureString", "Value": "«made up»"}`, "Type: SecureString\n  Value: «swordfish»\n",
		`API_TOKEN ::= "«62»"`, `$token .= "«62»"`, `setProperty("MAPS_TOKEN", "«hex»")`, "I set the API key to «62».", "The token for staging is now `«62»`",
		// Kubernetes Secrets
		"apiVersion: v1\ndata:\n  DATABASE_URL: «bWFkZS11cA==»\n  .dockerconfigjson: «62»\nkind: Secret\nmetadata:\n  name: shop",
		"kind: Secret\nmetadata:\n  name: shop\nstringData:\n  url: \"«made up»\"\n  other: ${OTHER}\n  pin: «4711» # a comment\ntype: Opaque\n",
		"     8→kind: Secret\n     9→data:\n    10→  a: «bWFkZS11cA==»\n    11→type: Opaque",
		"- data:\n    a: «bWFkZS11cA==»\n  kind: Secret\n- data:\n    a: bWFkZS11cA==\n  kind: ConfigMap\n",
		"{\n  \"data\": {\n    \"a\": \"«bWFkZS11cA==»\",\n    \"b\": \"«62»\"\n  },\n  \"kind\": \"Secret\"\n}",
		"kind: Secret\ndata:\n  # encoded: yes\n  a: |\n    «bWFkZS11cA==»\n  b: «bWFkZS11cA==»\n",
		// Commands that set a secret
		"printf '%s' '«62»' | gh secret set DEPLOY_TOKEN", "echo -n «swordfish» | docker login -u me --password-stdin", `echo "«made up»" | npx wrangler secret put NAME`,
		"echo «swordfish» \\\n  | vercel env add NAME", "gh secret set NAME --body '«swordfish»'", "gh secret set NAME -b «swordfish»",
		"kubectl create secret generic a --from-literal=url=«swordfish» --from-literal='b=«made up»'", "aws ssm put-parameter --value «swordfish» --type SecureString",
		// Lines of a secret file
		"./api/.env:3:MAPS=«swordfish»\n./api/.env.local:export DSN=\"«made up»\"\n./api/.env.example:MAPS=name\nsrc/a.ts:4:a=b",
		"*** Begin Patch\n*** Add File: api/.env\n+SALT=«swordfish»\n+\n+B=«made up»\n*** Update File: Makefile\n@@\n+C=kept\n*** End Patch",
		"*** Update File: .env\n*** Move to: settings\n@@\n A=«swordfish»\n\n-B=«made up»\n", "--- a/.env\n+++ /dev/null\n@@ -1 +0,0 @@\n-A=«swordfish»\n",
		"--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n-A=«swordfish»\n+A=«made up»\n--- a/Makefile\n+++ b/Makefile\n@@ -1 +1 @@\n+C=kept",
		".env:DATABASE_URL=«postgres://app@db/shop»", ".env-4-MAPS=«swordfish»\n", "config/prod.env:# OLD=«swordfish»", "/home/dev/.aws/credentials:2:region = «swordfish»",
		"==> .env <==\nA=«swordfish»\n\n# a comment\nB=«made up»\n\n==> Makefile <==\nC=kept", "api/.env\n3:A=«swordfish»\n7:B=«made up»\n\nMakefile\n1:C=kept",
		"API_KEY=«62»", "TOKEN=«hex»", "JWT_SECRET=«super-secret-value»", "SECRET_KEY_BASE=«hex»", "API_KEY_WEATHER=«hex»", "MAPS_KEY=«62»",
		"api_key: «62»", `api-key = "«hex»"`, `apiKey: '«62»',`, `{"client_secret":"«62»"}`, `{"accessToken": "«62»"}`, `token := "«62»"`,
		"const apiKey =\n  \"«62»\";", `os.Setenv("API_KEY", "«62»")`, `process.env.API_SECRET || "«62»"`, `{"name": "API_TOKEN", "value": "«62»"}`,
		"curl -H 'X-Api-Key: «hex»' a", "Authorization: Token «hex»", "https://example.com/?token=«62»&page=2", "https://example.com/?a=1&key=«62»",
		"//registry.example.com/:_authToken=«62»", "tool --token «62»", "tool --api-key=«hex»", "https://«hex»@example.com/a.git", "the API key is «62»",
		`SECRET_KEY = "«django-insecure-k#2m!x9$q(8@v7z^w+1r»"`, `API_TOKEN="«0b9c1d52-7e3f-4a68-9d21-c4f5e6a7b8c9»"`, "API key: «62»", "api_key = «62»",
		`<add key="ApiKey" value="«hex»" />`, "https://example.com/a.zip?sp=r&sig=«q8Zx3kLm9Pw2Rt5Vy7Bn1Cd4%2BkW%3D»&se=1",
		"AccountName=a;AccountKey=«62»;EndpointSuffix=b", `secret = b"«62»"`, `{"auth": "«62»"}`, "API_KEY=«abcdef1234567890»", `secret: "«supersecretvalue»"`,
	},
	"aws-secret-key":  {"AWS_SECRET_ACCESS_KEY=«aws»", "aws_secret_access_key = «aws»", `"SecretAccessKey": "«aws»"`, "aws configure set aws_secret_access_key «aws»"},
	"private-key":     {".ssh/id_rsa:4:«" + strings.Repeat("Zq7xK9", 11) + "»\n"},
	"bearer-token":    {"send Bearer «62» with it", `{"Authorization":["Bearer «hex»"]}`},
	"basic-auth":      {"send Basic «bWU6aHVudGVyMg==» with it"},
	"cookie":          {"Cookie: theme=dark; session=«62»; lang=en", "Set-Cookie: sid=«hex»; Path=/"},
	"telegram-token":  {"https://api.telegram.org/bot«7123456789:" + "AAFq8Zx-3kLm9Pw2Rt5Vy7Bn1Cd4Gh6Js0X»/sendMessage"},
	"slack-webhook":   {"https://hooks.slack.com/«services/T0A1B2C3D/B4E5F6G7H/" + "q8Zx3kLm9Pw2Rt5Vy7Bn1Cd4»"},
	"discord-webhook": {"https://discord.com/api/«webhooks/112233445566778899/" + "q8Zx3kLm9Pw2Rt5Vy7Bn1Cd4-Gh6Js0X_q8Zx3kLm9Pw2»"},
}

func TestSecretsInContext(t *testing.T) {
	for kind, patterns := range contextSecrets {
		for _, pattern := range patterns {
			m := newGenerator(pattern)
			roundCount := 1
			if strings.Contains(pattern, "«62»") || strings.Contains(pattern, "«hex»") || strings.Contains(pattern, "«aws»") {
				roundCount = 100
			}
			for round := 0; round < roundCount && !t.Failed() || round == 0; round++ {
				text, expected := m.fill(pattern, kind)
				check(t, text, expected)
			}
		}
	}
}

func TestHereString(t *testing.T) {
	if got, expected := redact.Text("gh secret set NAME <<< 'swordfish'"), "gh secret set NAME <<< '"+mark("secret")+"'"; got != expected {
		t.Errorf("got %q, expected %q", got, expected)
	}
}

func TestAWSKeyPair(t *testing.T) {
	m := newGenerator("pair")
	check(t, "AKIA"+m.of(capitals, 16)+","+m.of(base64Std, 40), mark("aws-key-id")+","+mark("aws-secret-key"))
}

func TestJSONStructure(t *testing.T) {
	for _, pattern := range []string{
		`{"password":"«hunter2»","n":1}`, `{ "password" : "«,hunter2»" }`, `{"password":"«hunter2\n»"}`, `{"password":"«hunter2\\»","next":"kept"}`,
		`{"a":"DB_PASSWORD=«hunter2»","b":"x"}` + "\n" + `{"a":"\nDB_PASSWORD=«hunter2»"}` + "\n",
		`{"a":"password=\"«hunter2»","b":"kept"}`, `{"url":"postgres:\/\/a:«hunter2»@db\/x"}`, `{"a":"DB_PASSWORD\u003d«hunter2»"}`,
		// Truncated, and no JSON at all.
		`{"password":"«hunter2»`, `{"password":"«hunter2»` + "\n" + `{"a":"kept"}`, `2","a":"DB_PASSWORD=«hunter2»`, `password="«hunter2»"`,
		// The string ends where the value would start.
		`{"a":"DB_PASSWORD=","b":"hunter2"}`, `["password:","hunter2"]`, `{"password:":"hunter2"}`, `["password","hunter2"]`,
		`["password':",1e5555,"x"]`, `["\"password\":",1e5555,"x"]`, `{"DB_PASSWORD,value":1e5555}`,
		`["` + formatPEMBoundary("BEGIN", "") + `",123456789012345,1e123456789012,"` + formatPEMBoundary("END", "") + `"]`,
		`{"password":null,"token":true,"secret":{"a":1},"api_key":[],"max_token":123456,"pass":1234}`,
	} {
		text, expected := newGenerator("").fill(pattern, "password")
		if got := string(redact.JSON([]byte(text))); got != expected {
			t.Errorf("JSON(%s)\n got %s\nwant %s", text, got, expected)
		}
	}
}

func TestNumericPasswordBecomesAString(t *testing.T) {
	text, expected := `{"password":48151623,"n":1}`, `{"password":"[REDACTED:password]","n":1}`
	check(t, text, expected)
	if got := string(redact.JSON([]byte(text))); got != expected {
		t.Errorf("got %s", got)
	}
}

func TestCleanInputIsReturnedItself(t *testing.T) {
	data := []byte(`{"text":"token := next()","input_tokens":12}`)
	if got := redact.JSON(data); &got[0] != &data[0] || len(got) != len(data) {
		t.Error("clean input was copied")
	}
	if got := redact.JSON(nil); got != nil {
		t.Errorf("JSON(nil) = %q", got)
	}
}
