apiVersion: v2
name: glowpod-guard
description: Makes a project, a labelled group of namespaces, something that the cluster enforces.
type: application
version: 0.1.0
appVersion: 0.1.0
# Tested on 1.30 to 1.37. Webhook match conditions are stable from 1.30.
kubeVersion: ">=1.30.0-0"
