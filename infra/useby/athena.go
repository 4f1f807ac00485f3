package useby

import (
	"strings"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsathena"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsglue"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/useby/useby/internal/aws/athena"
)

const (
	// scanLimit stops a query at 100 GB, which Athena bills at about half a dollar.
	scanLimit float64 = 100e9
	// firstDay is the start of the partition projection. It is before useby wrote any row.
	firstDay = "2025-01-01"
)

// addAthena adds the log's tables, and a workgroup that holds the saved queries.
func (u *Useby) addAthena() {
	scope := constructs.NewConstruct(u, jsii.String("Athena"))
	account := awscdk.Stack_Of(u).Account()
	u.database = awsglue.NewCfnDatabase(scope, jsii.String("Database"), &awsglue.CfnDatabaseProps{
		CatalogId: account,
		DatabaseInput: &awsglue.CfnDatabase_DatabaseInputProperty{
			// A hyphen would need quoting in SQL.
			Name:        jsii.String(strings.ReplaceAll(u.names.unique, "-", "_")),
			Description: jsii.String("useby's outcomes and events"),
		},
	}).Ref()
	for _, table := range athena.Tables() {
		awsglue.NewCfnTable(scope, &table.Name, &awsglue.CfnTableProps{
			CatalogId:    account,
			DatabaseName: u.database,
			TableInput:   tableInput(table, "s3://"+*u.LogBucket.BucketName()+"/"+table.Name+"/"),
		})
	}

	results := u.addBucket("QueryResults", &awss3.BucketProps{}, &awss3.LifecycleRule{Expiration: days(7)})
	u.workGroup = awsathena.NewCfnWorkGroup(scope, jsii.String("WorkGroup"), &awsathena.CfnWorkGroupProps{
		Name:        &u.names.unique,
		Description: jsii.String("Queries of useby's outcomes and events"),
		// Without this, a workgroup that has been used cannot be deleted.
		RecursiveDeleteOption: true,
		WorkGroupConfiguration: &awsathena.CfnWorkGroup_WorkGroupConfigurationProperty{
			EnforceWorkGroupConfiguration: true,
			BytesScannedCutoffPerQuery:    jsii.Number(scanLimit),
			ResultConfiguration: &awsathena.CfnWorkGroup_ResultConfigurationProperty{
				OutputLocation:          jsii.String("s3://" + *results.BucketName() + "/"),
				EncryptionConfiguration: &awsathena.CfnWorkGroup_EncryptionConfigurationProperty{EncryptionOption: jsii.String("SSE_S3")},
			},
		},
	}).Ref()
	for _, query := range athena.Queries() {
		awsathena.NewCfnNamedQuery(scope, &query.Name, &awsathena.CfnNamedQueryProps{
			Name:        &query.Name,
			Description: &query.Description,
			WorkGroup:   u.workGroup,
			Database:    u.database,
			QueryString: jsii.String(query.SQL(time.Time{}, time.Time{})),
		})
	}
}

// tableInput describes a log's table. It uses partition projection, so that no crawler or
// daily job has to add partitions.
func tableInput(table athena.Table, location string) *awsglue.CfnTable_TableInputProperty {
	var columns []*awsglue.CfnTable_ColumnProperty
	for _, c := range table.Columns {
		columns = append(columns, &awsglue.CfnTable_ColumnProperty{Name: &c.Name, Type: &c.Type, Comment: &c.Doc})
	}
	const projection = "projection." + athena.Partition
	return &awsglue.CfnTable_TableInputProperty{
		Name:      &table.Name,
		TableType: jsii.String("EXTERNAL_TABLE"),
		PartitionKeys: []*awsglue.CfnTable_ColumnProperty{{
			Name: jsii.String(athena.Partition), Type: jsii.String("string"), Comment: jsii.String("The row's day in UTC, as 2026-01-31."),
		}},
		Parameters: map[string]string{
			"EXTERNAL":                    "TRUE",
			"classification":              "json",
			"projection.enabled":          "true",
			projection + ".type":          "date",
			projection + ".format":        "yyyy-MM-dd",
			projection + ".range":         firstDay + ",NOW",
			projection + ".interval":      "1",
			projection + ".interval.unit": "DAYS",
			"storage.location.template":   location + athena.Partition + "=${" + athena.Partition + "}/",
		},
		StorageDescriptor: &awsglue.CfnTable_StorageDescriptorProperty{
			Columns:      columns,
			Location:     &location,
			InputFormat:  jsii.String("org.apache.hadoop.mapred.TextInputFormat"),
			OutputFormat: jsii.String("org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat"),
			SerdeInfo:    &awsglue.CfnTable_SerdeInfoProperty{SerializationLibrary: jsii.String("org.openx.data.jsonserde.JsonSerDe")},
		},
	}
}
