# The loader needs one declaration. This is the one with which tests have iceberg-go delete rows.
urn: "extension:io.substrait:functions_boolean"
scalar_functions:
  - {name: not, impls: [{args: [{name: a, value: "boolean?"}], return: "boolean?"}]}
