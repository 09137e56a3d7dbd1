# For EKS with managed node groups. It needs:
# - the EBS CSI driver add-on;
# - node disks of 100 GiB, as the default of 20 GiB has no room for a trainer;
# - on GPU nodes, an NVIDIA AMI with driver 580 or later, and NVIDIA's device plug-in.

# New clusters have the class gp2, but no default class.
minio:
  storageClass: gp2
inference:
  state: {storageClass: gp2}

pools:
  training:
    label: node.kubernetes.io/instance-type
    values: [p4d.24xlarge, p4de.24xlarge]
  serving:
    label: node.kubernetes.io/instance-type
    values: [g4dn.xlarge, g4dn.2xlarge, g4dn.4xlarge, g4dn.8xlarge, g4dn.12xlarge, g4dn.16xlarge]

networkPolicy:
  # With s3.iam, EKS Pod Identity hands out credentials here. A role that is named by annotation does not need it.
  extraEgress:
    - to: [{ipBlock: {cidr: 169.254.170.23/32}}]
      ports: [{port: 80}]
