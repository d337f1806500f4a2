# All that a cluster may do in your account. aws.sh makes this CloudFormation stack for each run,
# under the cluster's name, and deletes it afterwards.
AWSTemplateFormatVersion: "2010-09-09"
Description: The roles and the firewall of one pacwire cluster

Parameters:
  Vpc: { Type: String }
  SshFrom: { Type: String, Description: The addresses that may reach the nodes }
  WorkerTypes: { Type: CommaDelimitedList, Description: The instance types that the head may start }
  Buckets: { Type: CommaDelimitedList, Description: The buckets that the head lists }
  Written: { Type: CommaDelimitedList, Description: The objects that hold the results }
  Read: { Type: CommaDelimitedList, Description: The objects that the head reads }
  SiteBuckets: { Type: CommaDelimitedList, Description: The buckets that workers list }
  SiteTables: { Type: CommaDelimitedList, Description: The objects that workers read }
  WorkersRead: { Type: String, AllowedValues: ["true", "false"] }

Conditions:
  HasSiteTables: { "Fn::Equals": [{ Ref: WorkersRead }, "true"] }

Resources:
  Firewall:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: SSH from one address, and anything between the nodes
      VpcId: { Ref: Vpc }
      SecurityGroupIngress:
        - { IpProtocol: tcp, FromPort: 22, ToPort: 22, CidrIp: { Ref: SshFrom } }
  BetweenNodes:
    Type: AWS::EC2::SecurityGroupIngress
    Properties:
      GroupId: { "Fn::GetAtt": [Firewall, GroupId] }
      SourceSecurityGroupId: { "Fn::GetAtt": [Firewall, GroupId] }
      IpProtocol: "-1"

  # A worker may do nothing, unless a --sites file has it open a table in S3.
  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Action: "sts:AssumeRole", Principal: { Service: ec2.amazonaws.com } }
  WorkerPolicy:
    Type: AWS::IAM::Policy
    Condition: HasSiteTables
    Properties:
      PolicyName: worker
      Roles: [{ Ref: WorkerRole }]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Action: ["s3:ListBucket"], Resource: { Ref: SiteBuckets } }
          - { Effect: Allow, Action: ["s3:GetObject"], Resource: { Ref: SiteTables } }
  WorkerProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: { Roles: [{ Ref: WorkerRole }] }

  HeadRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Action: "sts:AssumeRole", Principal: { Service: ec2.amazonaws.com } }
  HeadPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: head
      Roles: [{ Ref: HeadRole }]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Action: ["s3:ListBucket"], Resource: { Ref: Buckets } }
          - { Effect: Allow, Action: ["s3:GetObject"], Resource: { Ref: Read } }
          - Effect: Allow
            Action: ["s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"]
            Resource: { Ref: Written }
          # The rest is for Ray's autoscaler. EC2 cannot limit a Describe action to some resources.
          - Effect: Allow
            Action: ["ec2:DescribeInstances", "ec2:DescribeInstanceTypes"]
            Resource: "*"
          - Effect: Allow
            Action: ["ec2:RunInstances"]
            Resource: { "Fn::Sub": "arn:${AWS::Partition}:ec2:${AWS::Region}:*:instance/*" }
            Condition:
              StringEquals:
                "aws:RequestTag/ray-cluster-name": { Ref: "AWS::StackName" }
                "ec2:InstanceType": { Ref: WorkerTypes }
          - Effect: Allow
            Action: ["ec2:RunInstances"]
            Resource:
              - "Fn::Sub": "arn:${AWS::Partition}:ec2:${AWS::Region}:*:security-group/${Firewall.GroupId}"
              - "Fn::Sub": "arn:${AWS::Partition}:ec2:${AWS::Region}:*:key-pair/${AWS::StackName}"
              - "Fn::Sub": "arn:${AWS::Partition}:ec2:${AWS::Region}::image/*"
              - "Fn::Sub": "arn:${AWS::Partition}:ec2:${AWS::Region}:*:network-interface/*"
              - "Fn::Sub": "arn:${AWS::Partition}:ec2:${AWS::Region}:*:subnet/*"
              - "Fn::Sub": "arn:${AWS::Partition}:ec2:${AWS::Region}:*:volume/*"
          - Effect: Allow
            Action: ["ec2:CreateTags"]
            Resource: { "Fn::Sub": "arn:${AWS::Partition}:ec2:${AWS::Region}:*:instance/*" }
            Condition: { StringEquals: { "ec2:CreateAction": RunInstances } }
          - Effect: Allow
            Action: ["ec2:CreateTags", "ec2:TerminateInstances"]
            Resource: { "Fn::Sub": "arn:${AWS::Partition}:ec2:${AWS::Region}:*:instance/*" }
            Condition:
              StringEquals: { "aws:ResourceTag/ray-cluster-name": { Ref: "AWS::StackName" } }
          - Effect: Allow
            Action: ["iam:PassRole"]
            Resource: { "Fn::GetAtt": [WorkerRole, Arn] }
  HeadProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: { Roles: [{ Ref: HeadRole }] }

Outputs:
  Firewall: { Value: { "Fn::GetAtt": [Firewall, GroupId] } }
  HeadProfile: { Value: { "Fn::GetAtt": [HeadProfile, Arn] } }
  WorkerProfile: { Value: { "Fn::GetAtt": [WorkerProfile, Arn] } }
