apiVersion: v2
name: voxgate
description: Self-hosted voice authentication
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.30.0-0"
