// API response types. photogist/explorer/schemas.py documents the fields, and a test checks that both files match.

interface StatusResponse {
  build_id: string;
  exported: boolean;
  revision: string;
  editable: boolean;
}

interface TopicNode {
  topic_id: string;
  label: string;
  kind: string;
  photo_count: number;
  interestingness: number;
  x: number | null;
  y: number | null;
  cover: string | null;
  links: number[];
}

interface NetworkResponse {
  build_id: string;
  photo_count: number;
  topics: TopicNode[];
  revision: string;
}

interface TopicTagPair {
  tag: string;
  topic_id: string;
}

interface TaggedPhotoCount {
  topic_id: string;
  photo_count: number;
}

interface DuplicatePhoto {
  photo_id: string;
  topic_id: string;
}

interface PhotoDetails {
  photo_id: string;
  owner: string | null;
  license: string | null;
  source_url: string | null;
  tags: string[];
  duplicates: DuplicatePhoto[];
  duplicate_count: number;
}

interface SearchPhoto extends PhotoDetails {
  match: string;
}

interface SearchResponse {
  photos: SearchPhoto[];
  match_count: number | null;
  message: string | null;
}

interface NeighborLink {
  topic_id: string;
  association: number;
}

interface ClusterDetails {
  cluster_id: number;
  photo_count: number;
  coverage: number;
}

interface PickDetails {
  rank: number;
  photo_id: string;
  cluster_id: number | null;
  reason: string;
  stands_for: number;
  representativeness: number | null;
  attractiveness: number | null;
  semantic_score: number | null;
  x: number;
  y: number;
}

interface TopicResponse {
  topic_id: string;
  tags: string[];
  neighbours: NeighborLink[];
  clusters: ClusterDetails[];
  picks: PickDetails[];
  shows_left_out: boolean;
}

interface SimilarPhoto {
  photo_id: string;
  similarity: number;
  shown_by: number;
}

interface PhotoResponse extends PhotoDetails {
  cluster_id: number | null;
  shown_by: number;
  left_out: SimilarPhoto[];
  picks: SimilarPhoto[];
  represented_count: number;
}

interface PhotoListResponse {
  photos: SimilarPhoto[];
  total_count: number;
  available_count: number;
}

interface BuildTotals {
  build_id: string;
  counts: Record<string, number>;
  set_aside: Record<string, number>;
  seconds: Record<string, number>;
  kind: string;
  rejected_count: number;
}

interface TopicSizeChange {
  topic_id: string;
  before: number;
  after: number;
}

interface BuildChanges {
  added_count: number;
  added: string[];
  removed_count: number;
  removed: string[];
  resized: TopicSizeChange[];
  leading_picks: number;
  leading_picks_kept: number;
}

interface BuildResponse {
  build: BuildTotals;
  previous: BuildTotals | null;
  changes: BuildChanges | null;
}

type EditAction = "pin" | "ban" | "cover" | "add" | "remove" | "rename" | "merge" | "hide" | "promote" | "approve";

interface EditRequest {
  action: EditAction;
  topic_id?: string | null;
  photo_id?: string | null;
  value?: string | null;
}

interface UndoRequest {
  edit_id: string;
}

interface EditDetails {
  edit_id: string;
  created_at: string;
  action: EditAction;
  topic_id: string | null;
  photo_id: string | null;
  value: string | null;
  topic_label: string | null;
  target_label: string | null;
}

interface PendingTopic {
  topic_id: string;
  label: string;
  photo_count: number;
  photo_ids: string[];
}
