apiVersion: v2
name: crosscam
description: Follows people across the cameras of one site, on KubeRay 1.6 or later
version: 0.3.0
appVersion: 0.3.0
