// Defines the types with which a host's components emit events.

export interface Announcement {
  type: string
  properties: object
  id?: string
}

export type Emit = (event: Announcement) => void
