# For aws.sh, which hands it to Ray's cluster launcher. Set the region and both images.
# The launcher's security group lets in only SSH, and its role for the head can write to S3.
cluster_name: pacwire
max_workers: 8
idle_timeout_minutes: 2

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false # terminate them, so that no disk goes on being billed

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: { CPU: 0 }
    node_config:
      InstanceType: m6i.large
      # Every node ends itself after four hours, in case the machine that started it goes away.
      InstanceInitiatedShutdownBehavior: terminate
      UserData: &time_limit |
        #!/bin/sh
        shutdown -h +240
      ImageId: ami-YOUR-UBUNTU-24-04
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: { VolumeSize: 40, VolumeType: gp3, DeleteOnTermination: true }
      MetadataOptions: { HttpTokens: required }
  worker:
    min_workers: 1
    max_workers: 8
    resources: {}
    node_config:
      InstanceType: m6i.xlarge
      InstanceInitiatedShutdownBehavior: terminate
      UserData: *time_limit
      ImageId: ami-YOUR-UBUNTU-24-04
      BlockDeviceMappings: *disk
      MetadataOptions: { HttpTokens: required }

file_mounts:
  ~/.ray/auth_token: ~/.ray/auth_token
  ~/pacwire: .
rsync_exclude: ["**/.git", "**/.git/**", "**/.venv", "**/.venv/**"]

# These replace the launcher's own, which would install a nightly Ray.
setup_commands:
  - cloud-init status --wait || true
  - sudo apt-get update && sudo apt-get install -y python3-venv
  - python3 -m venv ~/venv
  - ~/venv/bin/pip install -c ~/pacwire/constraints.txt "$HOME/pacwire[cluster]"
  - >-
    grep -q RAY_AUTH_MODE ~/.bashrc ||
    echo 'export PATH=~/venv/bin:$PATH RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0' >> ~/.bashrc
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; RAY_AUTH_MODE=token ray start --head --port=6379 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; RAY_AUTH_MODE=token ray start --address=$RAY_HEAD_IP:6379
