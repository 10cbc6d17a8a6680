package guard

// The tables of database programs. A command is a program, then words that must all be among its arguments.
const (
	sqlClients = "psql pgcli mysql mariadb mycli mysqlsh sqlite3 sqlite litecli duckdb sqlcmd mssql-cli sqlplus usql " +
		"clickhouse clickhouse-client cockroach cqlsh ysqlsh snowsql snow bq trino presto beeline hive spark-sql influx " +
		"turso isql sqlite-utils vsql singlestore impala-shell db2"
	cacheClients = "redis-cli valkey-cli keydb-cli iredis redli"
	// sqlCommands are other programs' ways to run SQL.
	sqlCommands = "wrangler d1 execute,prisma db execute,supabase db query,heroku pg:psql,heroku psql,rails dbconsole,rails db," +
		"manage.py dbshell,django-admin dbshell,wp db query,gcloud sql connect,pscale shell,fly postgres connect," +
		"fly pg connect,dolt sql,surreal sql,console dbal:run-sql,console doctrine:query:sql,drush sql*query,drush sqlq," +
		"typeorm* query,artisan db,railway connect,aws execute-statement,gcloud spanner execute-sql"
	// codeCommands run code with the application's models loaded.
	codeCommands = "mongo,mongosh,rails runner,rails r,rails console,rails c,manage.py shell*,django-admin shell,artisan tinker"

	dropCommands = "dropdb,pg_dropcluster,mysqladmin drop,mariadb-admin drop"
	wipeCommands = frameworkWipes + "," + migrationWipes + "," + hostedWipes + "," +
		"mongorestore --drop,etcdctl del --prefix,etcdctl del --from-key," +
		"influx bucket delete,memcflush,memflush,nodetool truncate*"
	frameworkWipes = "rails db:drop,rails db:drop:*,rails db:reset,rails db:reset:*,rails db:purge*,rails db:truncate_all," +
		"rails db:migrate:reset,rails db:seed:replant," +
		"artisan migrate:fresh,artisan migrate:reset,artisan migrate:refresh,artisan db:wipe," +
		"manage.py flush,manage.py reset_db,manage.py reset_schema,manage.py migrate zero,django-admin flush," +
		"django-admin migrate zero,flask db downgrade base,mix ecto.drop*,mix ecto.reset*,mix ecto.rollback --all," +
		"console doctrine:*:drop,console d:d:d,console d:s:d,dotnet ef database drop,dotnet ef database update 0," +
		"dotnet-ef database drop,ace migration:fresh,ace migration:reset,ace migration:refresh,ace db:wipe,ace db:truncate," +
		"wp db reset,wp db drop,wp db clean,wp site empty,drush sql-drop,drush sql:drop"
	migrationWipes = "prisma migrate reset,prisma db push --force-reset,prisma db push --accept-data-loss," +
		"sequelize* db:drop,sequelize* db:migrate:undo:all,typeorm* schema:drop,knex migrate:rollback --all," +
		"mikro-orm* schema:fresh --run,mikro-orm* schema:drop --run,mikro-orm* migration:fresh,drizzle-kit push --force," +
		"alembic downgrade base,flyway clean,liquibase drop*,mvn* flyway:clean,mvn* liquibase:dropAll,gradle* *flywayClean," +
		"sqlx database drop,sqlx database reset,diesel database reset,sea-orm-cli migrate fresh,sea-orm-cli migrate reset," +
		"dbmate drop,migrate drop,migrate down -all,goose reset,goose down-to 0,atlas schema clean"
	hostedWipes = "supabase db reset,heroku pg:reset,turso db destroy,wrangler d1 delete,pscale database delete," +
		"neon* databases delete,fly* postgres destroy,doctl databases delete,bq rm,aws dynamodb delete-table," +
		"aws delete-db-instance,aws delete-db-cluster,aws delete-database,aws redshift delete-cluster," +
		"aws elasticache delete-cache-cluster,gcloud databases delete,gcloud sql instances delete,gcloud spanner instances delete," +
		"az db delete,az cosmosdb database delete,az redis flush,firebase firestore:delete,firebase database:remove"
	// wipeScripts are the names that projects give to a script that runs one of those.
	wipeScripts = "db:reset db:drop db:wipe"

	// databasePreviews have the words of a command above, and only describe it or write a file.
	databasePreviews = "rails -T,rails -D,rails --tasks,rails --describe,rails -n,dropdb -V," +
		"migrate create,dbmate new,goose create,alembic --sql,flask --sql,manage.py --plan," +
		"bq --dry_run,mongorestore --dryRun"
)
