package check

import (
	"context"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"glowpod.dev/guard/internal/chart"
)

// projectSchema validates a Project against the chart's CRD, with the API server's own code.
type projectSchema struct {
	structure *schema.Structural
	values    validation.SchemaValidator
	rules     *cel.Validator
}

func loadProjectSchema() (*projectSchema, error) {
	crd, err := chart.ProjectCRD()
	if err != nil {
		return nil, err
	}
	var properties apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &properties, nil); err != nil {
		return nil, err
	}
	s := &projectSchema{}
	if s.structure, err = schema.NewStructural(&properties); err != nil {
		return nil, err
	}
	s.rules = cel.NewValidator(s.structure, true, celconfig.PerCallLimit)
	s.values, _, err = validation.NewSchemaValidator(&properties)
	return s, err
}

// validate takes the text, as the Go type cannot tell an empty value from a missing one.
func (s *projectSchema) validate(ctx context.Context, text []byte) error {
	var object unstructured.Unstructured
	if err := json.Unmarshal(text, &object.Object); err != nil {
		return err
	}
	delete(object.Object, "status") // a create ignores it
	defaulting.PruneNonNullableNullsWithoutDefaults(object.Object, s.structure)
	defaulting.Default(object.Object, s.structure)
	errs := append(validation.ValidateCustomResource(nil, object.Object, s.values), listtype.ValidateListSetsAndMaps(nil, s.structure, object.Object)...)
	if len(errs) == 0 {
		errs, _ = s.rules.Validate(ctx, nil, s.structure, object.Object, nil, celconfig.RuntimeCELCostBudget)
	}
	return errs.ToAggregate()
}
