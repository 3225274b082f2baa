# mcpvigil as a sidecar. Replace both images with your own builds, and create the token:
#   kubectl create secret generic mcpvigil --from-literal=admin-token="$(openssl rand -hex 32)"
# It is a StatefulSet because the baseline must outlive the pod: an empty data
# folder learns whatever the server shows next. For several replicas see docs/guides/fleet.md.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: billing
spec:
  serviceName: billing
  replicas: 1
  selector:
    matchLabels: {app: billing}
  template:
    metadata:
      labels: {app: billing}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8471"}
    spec:
      terminationGracePeriodSeconds: 45
      securityContext: {fsGroup: 65532}
      containers:
        - name: server # it listens on 127.0.0.1:3000, so only the sidecar reaches it
          image: your-mcp-server
        - name: mcpvigil
          image: mcpvigil
          args:
            - serve
            - --name=billing
            - --upstream=http://127.0.0.1:3000/mcp
            - --allowed-host=billing,billing.*.svc,billing.*.svc.cluster.local
            - --log-format=json
          env:
            - name: MCPVIGIL_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {name: mcpvigil, key: admin-token}
          ports:
            - {name: mcp, containerPort: 8470}
            - {name: admin, containerPort: 8471}
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            initialDelaySeconds: 20
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 3Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: billing
spec:
  selector: {app: billing}
  ports:
    - {name: mcp, port: 80, targetPort: mcp}
