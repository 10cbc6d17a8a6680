package redact_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/events/redact"
)

var ordinary = []string{
	// Code
	"token := next()", "token = lexer.next()", "password = request.form['password']", `password = os.getenv("DB_PASSWORD")`,
	"const apiKey = process.env.API_KEY;", "secret = secrets.token_hex(32)", "self.password = password", "password = hashed", "Password: cfg.Password,",
	"login(user=user, password=pw)", "password=password2,", "if password == other {", `if token != "abc123def456ghi789" {`, "token = tokens[i+1]",
	"cert.PrivateKey = testEd25519PrivateKey", "var rsaPrivateKey = test1024Key", "secret = sha256Sum", "password = &buf1", "apiKey: this.config.apiKey!,",
	"API_KEY = settings.API_KEY", `SECRET_KEY=os.environ["SECRET_KEY"]`, "token = await getToken();", "const token = b64Token2;", "password => password.length > 8",
	`type={shown ? "password" : "text"}`, `<input type="password" name="password" autocomplete="current-password">`, "Token::Ident(name1)",
	`token = "IDENTIFIER"`, `key = "user:1234:profile"`, `const tokenKey = "auth_token"`, `PASSWORD_FIELD = "password"`, `sort(key=lambda x: x[1])`,
	`secretName: "tls-cert-2024"`, `fmt.Printf("password: %s\n", p)`, `url = f"postgres://{user}:{password}@{host}/db"`, `"password=" + password + "&a=1"`,
	"password = p1;", "// sharedSecret = HMAC-SHA1(srkAuth, nonce)", "password = user1->pw2;", "Password: user1Password,", "apiKey = apiKeyV2", "token: oauth2.Token", "privateKey: ed25519.PrivateKey", "password: z.string().min(8),",
	`'password' => 'required|string|min:8',`, `<input name="password" value="">`, `<input type="password" value={password1} />`, `t("password", "Password")`,
	`Column("password", "varchar(255)")`, `get("password", default1)`, `setAttribute("password", "sha256_crypt")`, `click("password", "input#password1")`,
	"variable \"db_password\" {\n  type = string\n}\nvariable \"region\" {\n  default = \"us-east-1\"\n}", "jdbc:oracle:thin:@db:1521/shop",
	"Pass `-Dmode=release2` to it", "existingSecret: postgres-auth-v2", "PublicKeyToken=b03f5f7f11d50a3a", "arn:aws:secretsmanager:eu-west-1:123456789012:secret:shop/db-Ab3dEf",
	`const authPassword = yield* svc.get("password")`, "{ apiKey: vertexApiKey! }", "apiKey: oauth2ApiKey!,", "password: String!\n", "let password = input!\n",
	"hf_convertLlama2CheckpointToSafetensorsFormat(a)", "hf_loadpretrainedmodelfromcheckpoint", "npm_resolvePackageManifestFromRegistry",
	"kind: ConfigMap\ndata:\n  mode: bWFkZS11cA==\n", "kind: Secret\n---\ndata:\n  mode: fast\n", "kind: Secret\ndata:\n  a: {{ .Values.a | b64enc }}\n",
	`echo "$TOKEN" | gh secret set NAME`, "echo hello | tee a; gh secret set NAME", "gh pr create --body 'secret set'", "gh variable set NAME --body production",
	".env.example:3:MAPS=name", "process.env:a=b", "copy it to .env:PORT=80", ".env\nMODE=fast", ".env:3:EMPTY=\n", "src/a.env.ts:3:a=b",
	"Send the password to oauth2proxy", "Set the password to something stronger", "set the password to $DB_PASSWORD", "The password is hashed with Argon2id", "The password is now SHA256-hashed",
	"secret = this.#clientAuthentication.clientSecret || ''", "{email:!0,password:!0,range:!0,search:!0}", `deviceAuthorization: "OAuth2-Geräteautorisierung"`,
	"printf '` + secret + `' | wrangler secret put NAME",
	// Types
	"password: string", "password: string;", "password?: string", "def f(password: str, token: Optional[str] = None):", "secret: Uint8Array", "password: SecretStr",
	"pub api_key: Option<String>,", "private_key: ed25519.Ed25519PrivateKey, n: int", "password VARCHAR(255) NOT NULL", "Password string `json:\"password\"`",
	// References and placeholders
	"API_KEY=$API_KEY", "PASSWORD=${DB_PASSWORD}", "TOKEN=$(cat token.txt)", "token: ${{ secrets.GITHUB_TOKEN }}", "password: '{{ vault_password }}'", "set PASSWORD=%PASSWORD%",
	"API_KEY=your-api-key-here", "API_KEY=<your key>", "PASSWORD=changeme", "PASSWORD=********", "API_KEY=", "API_KEY=\nPORT=8080", "API_KEY= PORT=8080", `password = ""`,
	"ANTHROPIC_API_KEY=sk-ant-...", "sk-ant-your-key-goes-here", "ghp_" + strings.Repeat("x", 36), "Authorization: Bearer $TOKEN", "Authorization: Bearer <token>",
	"Bearer YOUR_ACCESS_TOKEN_HERE", "postgres://user:password@localhost/db", "postgres://app:${DB_PASSWORD}@db", "PASSWORD_FILE=/run/secrets/db", "PRIVATE_KEY=./certs/a.pem",
	"PWD=/home/dev/shop2", "curl -u $USER:$PASSWORD a", "mysql -p$MYSQL_PASSWORD", `"password": "Password"`, `"password": "Enter your password"`, "DB_PASSWORD: !secret db",
	// Prose and output
	"the token is refreshed hourly", "The password is incorrect.", "Basic authentication uses Bearer authentication-like headers", "--- PASS: TestLogin2 (0.01s)",
	"pass the --username and --password options", "a file identified by `path` or identified by \"name\"", "password: required", "Error: invalid token: unexpected EOF",
	"task-management-system-for-large-teams", "sk-learn-is-a-library-for-python3", "npm_config_registry=a", "hf_hub_download(repo)", "ASIA and EUROPE", "passwd: compat",
	"internal/auth/token.go:123:func parse()", "src/password.ts:12:3: error", "auth:login2fa", "* @NULL_PASSWORD: Some schemas allow it", "#define PF_KEY 15 /* PF_KEY key management */", "secrets: inherit", "id-token: write", "credentials: 'same-origin'",
	// Commands and addresses
	"mkdir -p build/out", "docker run --name mysql -p 3306:3306 mysql", "docker run -u 1000:1000 app", "mysql -u root -p shop", "find /var/lib/mysql -print", "ssh -p 2222 host",
	"docker login --password-stdin", "docker run --name mongo -p 27017 mongo", "git@github.com:a/b.git", "ssh://git@example.com:22/a", "http://localhost:5173/@vite/client",
	"https://example.com:8443/a?email=me@example.com", "http://[::1]:80/@a", `ftp://\(\w+:\w+@\)?`, "ls mysql && cp -pr a b", "docker build --secret id=npm,src=.npmrc .",
	// Ids, hashes and counts
	`"input_tokens": 123456, "max_tokens": 4096`, "MAX_TOKENS=100000", "token_count = 12345678", `"id":"toolu_01Xq8Zx3kLm9Pw2Rt5Vy7Bn1"`, "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
	`"key": "0b9c1d52-7e3f-4a68-9d21-c4f5e6a7b8c9"`, `"nextPageToken": "q8Zx3kLm9Pw2Rt5Vy7Bn1Cd4"`, "PUBLIC_KEY=q8Zx3kLm9Pw2Rt5Vy7Bn1Cd4", "CACHE_KEY=9fceb02d0ae598e95dc970b7",
	`"token_hash": "9fceb02d0ae598e95dc970b74767f193"`, "1735689600:9fceb02d0ae598e95dc970b74767f193", `"js-tokens": "^4.0.0", "next-auth": "5.0.0-beta.25", "@inquirer/password": "^4.0.1-rc.1"`,
	`"token": "0x6B175474E89094C44Da98b954EedeAC495271d0F"`, "TOKEN_EXPIRY=3600s", `"author": "dev42x9q8z7k3m"`,
	// PEM boundaries with no key in it
	`if strings.HasPrefix(text, "` + formatPEMBoundary("BEGIN", "") + `") { return parsePKCS8PrivateKeyFromEncodedBlock(text) }`, formatPEMBoundary("BEGIN", "") + "\n...\n" + formatPEMBoundary("END", ""),
	formatPEMBoundary("BEGIN", "") + "\nYOUR_KEY_HERE\n" + formatPEMBoundary("END", ""),
}

func TestOrdinaryTextIsUnchanged(t *testing.T) {
	for _, text := range ordinary {
		check(t, text, text)
	}
}

func TestEncodedDataIsUnchanged(t *testing.T) {
	m := newGenerator("image")
	for _, alphabet := range []string{base64Std, base64URL} {
		data := m.of(alphabet, 4<<20)
		for _, token := range []string{"/AIza" + m.of(base62, 35) + "/", "+AKIA" + m.of(capitals, 16) + "+", "-sk-", "_hf_"} {
			data += token + m.of(base62, 100)
		}
		line := []byte(`{"signature":"` + data + `Token=","data":"` + data + `=="}`)
		if !bytes.Equal(redact.JSON(line), line) {
			t.Error("encoded data was changed")
		}
	}
}

func TestRealSessionsAreUnchanged(t *testing.T) {
	root := os.Getenv("HOOKWAKE_TESTDATA")
	if root == "" {
		t.Skip("HOOKWAKE_TESTDATA is not set")
	}
	for _, directory := range []string{"transcripts", "captures"} {
		files := readJSON(t, filepath.Join(root, directory))
		if len(files) == 0 {
			t.Errorf("no files in %s", directory)
		}
		for path, data := range files {
			if masked := redact.JSON(data); !bytes.Equal(masked, data) {
				at := bytes.Index(masked, []byte(redact.Mark))
				t.Errorf("%s was masked at %.120q", path, masked[max(0, at-60):])
			}
		}
	}
}

func readJSON(t testing.TB, root string) map[string][]byte {
	files := map[string][]byte{}
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(filepath.Ext(path), ".json") {
			files[path], err = os.ReadFile(path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}
