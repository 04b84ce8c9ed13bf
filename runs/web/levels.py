from runs.models import Autonomy

LEVELS = {
    Autonomy.ADVISORY: "Every call asks, even a read.",
    Autonomy.SEMI: "Reads and tests run. Changes ask.",
    Autonomy.FULL: "Changes run too. Deletions, secrets and the network ask.",
}
