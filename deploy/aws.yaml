# For aws.sh, which hands it to Ray's cluster launcher. Set the region and both images.
# aws.sh adds the cluster's name, its key, the source to install, and the roles and firewall of
# aws-access.yaml. Do not give this file to `ray up` yourself: the launcher's own are wide open.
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
      # Every node ends itself four hours after the run began, in case the machine that started it
      # goes away. aws.sh puts that time in place of DEADLINE.
      InstanceInitiatedShutdownBehavior: terminate
      UserData: &time_limit |
        #!/bin/sh
        minutes=$(( (DEADLINE - $(date +%s)) / 60 ))
        shutdown -h +$(( minutes > 0 ? minutes : 0 ))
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
  - >-
    ulimit -n 65536; RAY_AUTH_MODE=token ray start --head --port=6379 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ulimit -n 65536; RAY_AUTH_MODE=token ray start --address=$RAY_HEAD_IP:6379
